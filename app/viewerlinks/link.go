package viewerlinks

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/tokens"
)

const (
	minTTLS     = 60
	defaultTTLS = 3600
	maxTTLS     = 86400
)

// secretPrefix starts every ticket and key, which tells them from API tokens.
const secretPrefix = "bjv_"

// Link is the right to view one sandbox.
type Link struct {
	ID        string `json:"id"`
	SandboxID string `json:"sandbox_id"`
	// MakerID is the token that made it. A link never reaches more than its maker does.
	MakerID   string              `json:"maker_id"`
	Grants    client.ViewerGrants `json:"grants"`
	ExpiresAt time.Time           `json:"expires_at"`
	// Past marks a link to the timeline of a sandbox that had been deleted.
	Past bool `json:"past,omitempty"`
}

// entry is a Link with its state. The store's mu guards it.
type entry struct {
	Link
	Hash     string     `json:"hash"`
	Sessions []*session `json:"sessions,omitempty"`

	passes int
	life   context.Context
	end    context.CancelCauseFunc
}

func (e *entry) sharesSandbox(other *entry) bool { return e.SandboxID == other.SandboxID }

func (e *entry) expired(now time.Time) bool { return !now.Before(e.ExpiresAt) }

// inUse reports whether the link lets anyone in, or still has someone inside.
func (e *entry) inUse(now time.Time) bool {
	return !e.expired(now) || e.passes > 0 || slices.ContainsFunc(e.Sessions, func(s *session) bool { return s.alive(now) })
}

// IsSecret reports whether a bearer token has the form of a ticket or key.
func IsSecret(token string) bool { return strings.HasPrefix(token, secretPrefix) }

func newSecret() (secret, hash string) {
	secret = secretPrefix + rand.Text() + rand.Text()
	return secret, digest(secret)
}

// digest needs no salt, and its comparison no fixed time, as secrets are long and random.
func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// check returns what a request grants, and for how long.
func check(req client.ViewerLinkRequest, byOwner bool) (client.ViewerGrants, time.Duration, error) {
	grants := client.ViewerGrants{ViewOnly: req.ViewOnly, Clipboard: req.Clipboard, Files: req.Files, Terminal: req.Terminal, Owner: req.Owner}
	ttlS := cmp.Or(req.TTLS, defaultTTLS)
	switch {
	case req.Owner && !byOwner:
		return grants, 0, tokens.OwnerOnly("a link's owner grant").WithHint("Leave out owner, or use the owner token.")
	case ttlS < minTTLS || ttlS > maxTTLS:
		return grants, 0, fault.New(fault.Invalid, "A viewer link cannot last %d seconds.", ttlS).
			WithHint("Give ttl_s from %d to %d, or leave it out for %d.", minTTLS, maxTTLS, defaultTTLS)
	case req.ViewOnly && (req.Clipboard || req.Files || req.Terminal):
		return grants, 0, fault.New(fault.Invalid, "A view_only link cannot grant clipboard, files or terminal.").
			WithHint("Leave out those grants, or view_only.")
	}
	return grants, time.Duration(ttlS) * time.Second, nil
}
