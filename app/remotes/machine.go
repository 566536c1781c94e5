package remotes

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/pause"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// machine is one attached daemon. A change of its record makes a new one.
type machine struct {
	record
	registry  *Registry
	transport *http.Transport
	life      context.Context
	end       context.CancelCauseFunc

	mu        sync.Mutex
	seats     map[*tokens.Caller]*Seat
	sandboxes map[string]*Sandbox
	// silent is set while the last question to it has timed out. No list waits for it then.
	silent bool
	// reach ends when it has given no answer for too long.
	reach context.Context
	lose  context.CancelCauseFunc
}

func (r *Registry) newMachine(rec record) *machine {
	m := &machine{record: rec, registry: r, seats: map[*tokens.Caller]*Seat{}, sandboxes: map[string]*Sandbox{}}
	m.life, m.end = context.WithCancelCause(context.Background())
	m.reach, m.lose = context.WithCancelCause(m.life)
	// A bare transport knows no proxy and follows no redirect, so a token goes to the machine alone.
	m.transport = &http.Transport{
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, VerifyConnection: m.checkPin}, //nolint:gosec // The pin stands in for an authority.
		TLSHandshakeTimeout:    r.seconds(settings.RemoteHangTimeoutS),
		DisableCompression:     true,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: int64(settings.HeaderBytes.In(r.Settings.Latest())),
	}
	return m
}

func (m *machine) checkPin(state tls.ConnectionState) error {
	switch shown := fingerprintOf(state.PeerCertificates[0].Raw); m.Fingerprint {
	case shown:
		return nil
	case "":
		return fault.New(fault.Invalid, "An https address needs the fingerprint of its certificate, and no token was sent. This one shows %s.", shown).
			WithHint(fingerprintHint + " If they are the same, give it as the fingerprint.")
	default:
		return fault.New(fault.Unavailable, "The machine %s shows the certificate %s, which is not the pinned one, so nothing was sent to it.", m.Name, shown).
			WithHint(fingerprintHint + " Pin another only if it is the same as that.")
	}
}

func (m *machine) location() string { return client.DirectPrefix + m.Name }

func (m *machine) admits(caller *tokens.Caller) bool {
	return caller.Owner || m.Agents && caller.Only == ""
}

func (m *machine) view(caller *tokens.Caller, trouble error) client.Remote {
	shown := client.Remote{Name: m.Name, Location: m.location(), Agents: m.Agents, Online: trouble == nil}
	if trouble != nil {
		shown.Problem = inWords(trouble)
	}
	if caller.Owner {
		shown.URL, shown.Fingerprint, shown.Role = m.URL, m.Fingerprint, RoleOf(m.Owner)
	}
	return shown
}

// start takes the seats that have a token, so that their links work and their events flow.
func (m *machine) start() {
	r := m.registry
	m.seat(r.Tokens.Owner())
	for _, agent := range r.Tokens.Agents() {
		if m.admits(agent) && r.vault.Has(vaultName(m.Name, agent)) {
			m.seat(agent)
		}
	}
	r.working.Go(m.watch)
}

func (m *machine) stop(why error) {
	m.mu.Lock() // No seat starts work after this.
	m.end(why)
	m.mu.Unlock()
	m.transport.CloseIdleConnections()
}

// watch ends the calls to a machine that has stopped answering. They have no
// time-out of their own, as a command or an upload may take any time.
func (m *machine) watch() {
	r := m.registry
	for heard := time.Now(); pause.For(m.life, r.seconds(settings.RemoteTimeoutS)) == nil; {
		if owner := m.seat(r.Tokens.Owner()); owner.ping(m.life) == nil {
			heard = time.Now()
			m.endDeleted(owner)
		} else if m.knownSilent() != nil && time.Since(heard) > r.seconds(settings.RemoteHangTimeoutS) {
			m.mu.Lock()
			m.lose(m.silence())
			m.reach, m.lose = context.WithCancelCause(m.life)
			m.mu.Unlock()
		}
	}
}

func (m *machine) reachable() context.Context {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reach
}

func (m *machine) silence() *fault.Error {
	return fault.New(fault.Unavailable, "The machine %s does not answer.", m.Name).
		WithHint("Check that Belljar runs there, and that the network or the SSH tunnel is up.")
}

func (m *machine) knownSilent() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.silent {
		return m.silence()
	}
	return nil
}

// briefly gives a question the time that a list waits, and notes whether that was enough.
func (m *machine) briefly(ctx context.Context, ask func(context.Context) error) error {
	brief, cancel := context.WithTimeoutCause(ctx, m.registry.seconds(settings.RemoteTimeoutS), m.silence())
	defer cancel()
	err := ask(brief)
	if ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx))
	}
	m.mu.Lock()
	was, now := m.silent, err != nil && brief.Err() != nil
	m.silent = now
	m.mu.Unlock()
	if was != now {
		m.announce()
	}
	return err
}

// announce has all who may use the machine list again.
func (m *machine) announce() {
	m.registry.Events.Publish(client.Event{Type: client.EventReset, Location: m.location()}, m.admits)
}

// isOwner checks a token, and finds out what it is.
func (m *machine) isOwner(ctx context.Context, token string) (owner bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, m.registry.seconds(settings.RemoteHangTimeoutS), m.silence())
	defer cancel()
	s := &Seat{machine: m, Caller: m.registry.Tokens.Owner(), life: m.life, token: token}
	var role string
	err = s.send(ctx, pingCall, func(_ context.Context, resp *http.Response) error {
		role = resp.Header.Get(RoleHeader)
		return s.Decode(resp.Body, new(struct{}))
	})
	if err == nil && role == "" {
		// An older daemon does not say. It refuses an agent this route, with an alert.
		return s.send(ctx, Call{Method: http.MethodGet, Path: "/v1/tokens"}, ignore) == nil, context.Cause(ctx)
	}
	return role == RoleOf(true), err
}

// RoleOf is what a machine says in RoleHeader.
func RoleOf(owner bool) string {
	if owner {
		return "owner"
	}
	return "agent"
}

func inWords(err error) string {
	f := fault.From(err)
	if f.Hint == "" {
		return f.Detail
	}
	return f.Detail + " " + f.Hint
}
