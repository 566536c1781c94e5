package sandbox

import (
	"context"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/tokens"
)

// local is where the sandboxes of this package run.
const local = client.Local

func (r record) ownedBy(c *tokens.Caller) bool {
	return c.Owner || c.ID == r.Maker || c.Only != "" && c.Only == r.ID
}

func (r record) visibleTo(c *tokens.Caller) bool { return r.Agents && c.Only == "" || r.ownedBy(c) }

// Find returns the sandbox with the given ID, name or "local:name". One that the
// caller may not see is not found.
func (m *Manager) Find(caller *tokens.Caller, ref string) (*Sandbox, error) {
	want := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(ref)), local+":")
	m.mu.Lock()
	defer m.mu.Unlock()
	var found []*Sandbox
	for _, s := range m.sandboxes {
		if (s.id == want || strings.EqualFold(s.rec.Name, want)) && s.rec.visibleTo(caller) {
			found = append(found, s)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		// A folder restored from a backup can bring a name back.
		return nil, fault.New(fault.Ambiguous, "%d sandboxes are named %s.", len(found), want).WithHint("Use the ID, which `belljar ls` shows.")
	case strings.Contains(want, ":"):
		return nil, notFound(ref).WithHint("Use an ID, a name, local:name or direct:machine:name.")
	}
	return nil, notFound(ref)
}

func notFound(ref string) *fault.Error {
	return fault.New(fault.NotFound, "There is no sandbox %.100q.", ref).
		WithHint("It may have expired. `belljar ls` or GET /v1/sandboxes lists those that you can use.")
}

// named needs m.mu.
func (m *Manager) named(name string) *Sandbox {
	for _, s := range m.sandboxes {
		if strings.EqualFold(s.rec.Name, name) {
			return s
		}
	}
	return nil
}

// List returns the caller's sandboxes that match every filter, which is
// "key=value", or "key" for any value.
func (m *Manager) List(caller *tokens.Caller, filters []string) client.SandboxList {
	list := client.SandboxList{Sandboxes: []client.Sandbox{}, Warnings: []string{}}
	if _, err := m.settings.Current(); err != nil {
		list.Warnings = append(list.Warnings, "No sandbox can start. "+inWords(fault.From(err)))
	}
	if caller.Owner {
		list.Warnings = append(list.Warnings, m.warnings...)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.all() {
		if s.rec.visibleTo(caller) && !slices.ContainsFunc(filters, s.rec.lacksLabel) {
			list.Sandboxes = append(list.Sandboxes, ViewFor(caller, s.view()))
		}
	}
	return list
}

func (r record) lacksLabel(filter string) bool {
	key, want, exact := strings.Cut(filter, "=")
	value, ok := r.Labels[strings.TrimSpace(key)]
	return !ok || exact && strings.TrimSpace(value) != strings.TrimSpace(want)
}

// Access returns a context that ends when the sandbox is closed to the caller,
// or is taken over and the caller is not the owner.
func (s *Sandbox) Access(ctx context.Context, caller *tokens.Caller) (context.Context, context.CancelFunc) {
	ctx, leave := s.StatusAccess(ctx, caller)
	if caller.Owner {
		return ctx, leave
	}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	ctx, leaveGuest := s.shutOut(ctx)
	return ctx, func() { leaveGuest(); leave() }
}

// StatusAccess is Access for a call that touches nothing of the guest, and so
// goes on during a takeover.
func (s *Sandbox) StatusAccess(ctx context.Context, caller *tokens.Caller) (context.Context, context.CancelFunc) {
	ctx = context.WithValue(ctx, actorKey{}, caller)
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	if s.rec.ownedBy(caller) {
		return context.WithCancel(ctx)
	}
	if !s.rec.Agents {
		s.closeOpen(s.closedToAgents())
	}
	return Within(ctx, s.open)
}

// closedToAgents needs m.mu.
func (s *Sandbox) closedToAgents() error {
	return fault.New(fault.NotFound, "The owner closed sandbox %s to agents.", s.rec.Name)
}

// SetAgents opens the sandbox to every agent token, or closes it again, which
// ends their calls and streams.
func (s *Sandbox) SetAgents(agents bool) error {
	var was bool
	return s.updateAnd(func(r *record) { was, r.Agents = r.Agents, agents }, func() {
		s.idle = 0
		if was == agents {
			return
		}
		s.closeOpen(s.closedToAgents())
		if agents {
			s.open, s.closeOpen = context.WithCancelCause(context.Background())
			return
		}
		// They see no more of its events, so this is how their lists lose it.
		rec := s.rec
		s.m.events.Publish(client.Event{Type: client.EventReset}, func(c *tokens.Caller) bool { return !rec.ownedBy(c) })
	})
}

// Within returns a child of ctx that also ends when bound does, with its cause.
func Within(ctx, bound context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if bound.Err() != nil {
		cancel(context.Cause(bound)) // AfterFunc would leave a moment in which to act.
	}
	stop := context.AfterFunc(bound, func() { cancel(context.Cause(bound)) })
	return ctx, func() { stop(); cancel(nil) }
}
