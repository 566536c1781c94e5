package remotes

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/pause"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// keychainPause keeps a keychain that said no from asking the user again at once.
const keychainPause = time.Minute

// Seat is one local token's place at a machine.
type Seat struct {
	Caller  *tokens.Caller
	machine *machine
	// life ends with the local token, and with the machine's attachment.
	life context.Context
	// token and err are set before ready is closed.
	ready chan struct{}
	token string
	err   error
}

func vaultPrefix(machine string) string { return machine + "/" }

func vaultName(machine string, caller *tokens.Caller) string { return vaultPrefix(machine) + caller.ID }

// Location is direct:machine.
func (s *Seat) Location() string { return s.machine.location() }

// Owner reports whether the seat's token is the machine's owner token.
func (s *Seat) Owner() bool { return s.Caller.Owner && s.machine.Owner }

// seat returns at once. The keychain, or the machine, is asked for the token meanwhile.
func (m *machine) seat(caller *tokens.Caller) *Seat {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.seats[caller]; s != nil {
		return s
	}
	life, leave := sandbox.Within(m.life, caller.Context())
	s := &Seat{Caller: caller, machine: m, life: life, ready: make(chan struct{})}
	if life.Err() != nil {
		leave()
		return s
	}
	m.seats[caller] = s
	m.registry.working.Go(func() {
		defer leave()
		s.token, s.err = m.tokenOf(life, caller)
		close(s.ready)
		if s.err == nil {
			s.follow()
		} else if m.registry.vault.Has(vaultName(m.Name, caller)) {
			_ = pause.For(life, keychainPause)
		}
		m.mu.Lock()
		delete(m.seats, caller)
		m.mu.Unlock()
		if caller.Context().Err() != nil {
			_ = m.dismiss(m.life, caller) // If the disk is full, what stays is a token that no caller leads to.
		}
	})
	return s
}

func (s *Seat) await(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.err
	case <-s.machine.life.Done():
		return context.Cause(s.machine.life)
	case <-s.Caller.Context().Done():
		return context.Cause(s.Caller.Context())
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *machine) storedToken(ctx context.Context, caller *tokens.Caller) (string, error) {
	token, err := m.registry.vault.Load(ctx, vaultName(m.Name, caller))
	if err != nil {
		return "", fault.New(fault.Unavailable, "The token for the machine %s cannot be read.", m.Name).
			WithHint("The owner can unlock the keychain, or store it again with `belljar remote update %s --new-token`.", m.Name).WithCause(err)
	}
	return token, nil
}

// tokenName is what the machine's timelines call a local agent.
func tokenName(agent *tokens.Caller) string { return fmt.Sprintf("%.54s-%.8s", agent.Name, agent.ID) }

func revocation(agent *tokens.Caller) Call {
	return Call{Method: http.MethodDelete, Path: "/v1/tokens/" + tokenName(agent)}
}

// tokenOf has the machine make an agent a token, the first time. The owner's is used for nothing else of an agent's.
func (m *machine) tokenOf(ctx context.Context, caller *tokens.Caller) (string, error) {
	r := m.registry
	if caller.Owner || r.vault.Has(vaultName(m.Name, caller)) {
		return m.storedToken(ctx, caller)
	}
	owner := m.seat(r.Tokens.Owner())
	var made client.Token
	mint := func() error {
		return owner.fetch(ctx, Call{Method: http.MethodPost, Path: "/v1/tokens"}, client.TokenRequest{Name: tokenName(caller), Profile: caller.Profile}, &made)
	}
	err := mint()
	// One may be left from an earlier offer that ended while the machine was away.
	if fault.Is(err, fault.Exists) && owner.Do(ctx, revocation(caller), ignore) == nil {
		err = mint()
	}
	switch {
	case fault.Is(err, fault.Unavailable):
		return "", m.silence().WithCause(err)
	case err != nil:
		return "", err
	case !validToken.MatchString(made.Token):
		return "", owner.garbled(nil)
	}
	return made.Token, r.vault.Set(ctx, vaultName(m.Name, caller), made.Token)
}

// dismiss forgets the agents' tokens, and has the machine revoke them if it answers.
func (m *machine) dismiss(ctx context.Context, agents ...*tokens.Caller) error {
	r := m.registry
	brief, cancel := context.WithTimeout(ctx, r.seconds(settings.RemoteTimeoutS))
	defer cancel()
	for _, agent := range agents {
		name := vaultName(m.Name, agent)
		if !r.vault.Has(name) {
			continue
		}
		if err := m.seat(r.Tokens.Owner()).Do(brief, revocation(agent), ignore); err != nil && !fault.Is(err, fault.NotFound) {
			r.Log.Warn("a token that nobody holds is left on a machine", "machine", m.Name, "token", tokenName(agent))
		}
		if err := r.vault.Forget(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// linkPrefix starts the secret of a link that a machine made. The seat's tag follows,
// and then the machine's own secret. So nobody without a link reaches the machine
// through this daemon, a link ends with its maker's seat, and no other secret is passed on.
const linkPrefix = "bjr_"

func (s *Seat) tag() string {
	sum := sha256.Sum256([]byte("link " + s.token))
	return hex.EncodeToString(sum[:16])
}

// Wrap turns the secret of a machine's link into one for this daemon.
func (s *Seat) Wrap(secret string) (string, error) {
	if !validLink.MatchString(secret) {
		return "", s.garbled(nil)
	}
	return linkPrefix + s.tag() + "_" + secret, nil
}

// IsLink reports whether a secret has the form that Wrap gives.
func IsLink(secret string) bool { return strings.HasPrefix(secret, linkPrefix) }

// Unwrap returns the seat of a link's maker, and the secret that its machine knows.
func (r *Registry) Unwrap(link string) (*Seat, string, error) {
	tag, secret, _ := strings.Cut(strings.TrimPrefix(link, linkPrefix), "_")
	var refusal error = fault.New(fault.Unauthorized, "This link does not work.").
		WithHint("It may be incomplete, or whoever made it may have lost access to the machine. Ask for a new link.")
	for _, m := range r.all() {
		for _, s := range m.seated() {
			select {
			case <-s.ready:
			default:
				if r.vault.Has(vaultName(m.Name, s.Caller)) { // A viewer tries again after this.
					refusal = fault.New(fault.Unavailable, "Belljar is waiting for the keychain.")
				}
				continue
			}
			if s.err == nil && subtle.ConstantTimeCompare([]byte(tag), []byte(s.tag())) == 1 && validLink.MatchString(secret) {
				return s, secret, nil
			}
		}
	}
	return nil, "", refusal
}

func (m *machine) seated() []*Seat {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.seats))
}
