package cua

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const (
	minTTLS     = 60
	defaultTTLS = 3600
	maxTTLS     = 86400
)

var errDead = fault.New(fault.Unauthorized, "This Cua link does not work.").
	WithHint("It may have expired or been revoked, or its maker may have lost the sandbox. `belljar cua` makes a new one.")

// Link is the right to use one sandbox as its maker.
type Link struct {
	ID, SandboxID string
	Maker         *tokens.Caller
	ExpiresAt     time.Time
	// Life ends when the link does.
	Life context.Context

	end context.CancelFunc
}

// Links holds the links that work, by their secrets' hashes. None outlasts the daemon.
type Links struct {
	mu    sync.Mutex
	links map[[sha256.Size]byte]*Link
}

// Create makes a link that lasts no longer than access does. Its secret is never stored.
func (l *Links) Create(access context.Context, sandboxID string, maker *tokens.Caller, req client.CuaLinkRequest, config *settings.Config) (*Link, string, error) {
	ttlS := cmp.Or(req.TTLS, defaultTTLS)
	if ttlS < minTTLS || ttlS > maxTTLS {
		return nil, "", invalid("A Cua link cannot last %d seconds.", ttlS).WithHint("Give ttl_s from %d to %d, or leave it out for %d.", minTTLS, maxTTLS, defaultTTLS)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	made := 0
	for _, other := range l.links {
		if other.SandboxID == sandboxID && other.Maker == maker && other.works() {
			made++
		}
	}
	if made >= settings.CuaLinks.In(config) {
		return nil, "", settings.CuaLinks.Refusal(config, fault.NoCapacity, "The number of Cua links")
	}
	secret := "bjc_" + rand.Text() + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	link := &Link{
		ID: "cl_" + strings.ToLower(rand.Text()[:16]), SandboxID: sandboxID, Maker: maker,
		ExpiresAt: time.Now().Add(time.Duration(ttlS) * time.Second).UTC().Truncate(time.Second),
	}
	life, end := context.WithCancelCause(access)
	link.end = func() { end(errDead) }
	expiry := time.AfterFunc(time.Until(link.ExpiresAt), link.end)
	if link.Life = life; l.links == nil {
		l.links = map[[sha256.Size]byte]*Link{}
	}
	l.links[hash] = link
	context.AfterFunc(life, func() {
		expiry.Stop()
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.links, hash)
	})
	return link, secret, nil
}

// works also reads the clock, since timers stand still while the host sleeps.
func (l *Link) works() bool { return l.Life.Err() == nil && time.Now().Before(l.ExpiresAt) }

// Admit returns the link that a secret belongs to.
func (l *Links) Admit(secret string) (*Link, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if link := l.links[sha256.Sum256([]byte(secret))]; link != nil && link.works() {
		return link, nil
	}
	return nil, errDead
}

// Revoke ends a link. The owner may revoke any, and an agent its own.
func (l *Links) Revoke(sandboxID, id string, caller *tokens.Caller) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, link := range l.links {
		if link.SandboxID == sandboxID && link.ID == fold(id) && (caller.Owner || caller == link.Maker) && link.works() {
			link.end()
			return nil
		}
	}
	return fault.New(fault.NotFound, "This sandbox has no Cua link %.80q.", id).WithHint("It may have expired or been revoked already.")
}
