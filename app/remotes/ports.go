package remotes

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/tokens"
	"belljar/guest/wire"
)

// TunnelProtocol is what GET S/tunnel upgrades to: the frames of a wire.Tunnel.
const TunnelProtocol = "belljar.tunnel"

// Sandbox is one of another machine, as forwards and links on this computer lead to it.
// There is one for each ID.
type Sandbox struct {
	machine *machine
	id      string
	life    context.Context
	end     context.CancelCauseFunc
}

// callerKey is whose seat a connection is made from.
type callerKey struct{}

// Sandbox returns one that the seat may use.
func (s *Seat) Sandbox(ctx context.Context, name string) (*Sandbox, error) {
	var view client.Sandbox
	if !validName.MatchString(name) {
		return nil, fault.New(fault.NotFound, "There is no sandbox %.100q.", name)
	}
	if err := s.fetch(ctx, Call{Method: http.MethodGet, Path: "/v1/sandboxes/" + name}, nil, &view); err != nil {
		return nil, err
	}
	if !validName.MatchString(view.ID) {
		return nil, s.garbled(nil)
	}
	m := s.machine
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sandboxes[view.ID] == nil {
		box := &Sandbox{machine: m, id: view.ID}
		// A forward is the owner's. A link gets its maker from StatusAccess.
		box.life, box.end = context.WithCancelCause(context.WithValue(m.life, callerKey{}, m.registry.Tokens.Owner()))
		m.sandboxes[view.ID] = box
	}
	return m.sandboxes[view.ID], nil
}

// endDeleted ends the forwards and links of the sandboxes that the machine no longer has.
func (m *machine) endDeleted(owner *Seat) {
	m.mu.Lock()
	known := maps.Clone(m.sandboxes)
	m.mu.Unlock()
	if len(known) == 0 {
		return
	}
	var list struct{ Sandboxes []struct{ ID string } }
	if m.briefly(m.life, func(ctx context.Context) error {
		return owner.fetch(ctx, Call{Method: http.MethodGet, Path: "/v1/sandboxes"}, nil, &list)
	}) != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, box := range known {
		if !slices.Contains(list.Sandboxes, struct{ ID string }{id}) {
			box.end(fault.New(fault.NotFound, "The sandbox was deleted."))
			delete(m.sandboxes, id)
		}
	}
}

// Context ends when the sandbox is found deleted, or the machine's attachment changes.
func (b *Sandbox) Context() context.Context { return b.life }

// Access has connections made as the caller, whom the machine then lets in or not.
func (b *Sandbox) Access(ctx context.Context, caller *tokens.Caller) (context.Context, context.CancelFunc) {
	return context.WithCancel(context.WithValue(ctx, callerKey{}, caller))
}

// StatusAccess is Access.
func (b *Sandbox) StatusAccess(ctx context.Context, caller *tokens.Caller) (context.Context, context.CancelFunc) {
	return b.Access(ctx, caller)
}

// Note does nothing, as the timeline is the machine's.
func (*Sandbox) Note(client.TimelineEvent) {}

func (b *Sandbox) tunnelCall(to client.ForwardRequest) Call {
	query := url.Values{"port": {strconv.Itoa(to.Port)}, "service": {to.Service}, "sidecar": {to.Sidecar}}
	return Call{Method: http.MethodGet, Path: "/v1/sandboxes/" + b.id + "/tunnel?" + query.Encode(), Header: http.Header{}}
}

// Endpoint asks the machine where a port or a service leads.
func (b *Sandbox) Endpoint(ctx context.Context, seat *Seat, to client.ForwardRequest) (endpoint wire.Endpoint, err error) {
	err = seat.fetch(ctx, b.tunnelCall(to), nil, &endpoint)
	return endpoint, err
}

// Connect opens a tunnel to a port in the guest. It is reset when ctx ends.
func (b *Sandbox) Connect(ctx context.Context, to wire.Endpoint) (*wire.Tunnel, error) {
	caller, known := ctx.Value(callerKey{}).(*tokens.Caller)
	if !known || !b.machine.admits(caller) {
		return nil, noMachine(b.machine.Name)
	}
	call := b.tunnelCall(client.ForwardRequest{Port: to.Port, Sidecar: cmp.Or(to.Sidecar, client.Main)})
	call.Header.Set("Connection", "Upgrade")
	call.Header.Set("Upgrade", TunnelProtocol)
	// A tunnel needs deadlines, which a pipe has and an upgraded answer has not.
	ours, carried := net.Pipe()
	seat, opened := b.machine.seat(caller), make(chan error, 2)
	go func() {
		opened <- seat.Do(ctx, call, func(ctx context.Context, resp *http.Response) error {
			theirs, ok := resp.Body.(io.ReadWriteCloser)
			if !ok {
				return seat.garbled(nil)
			}
			opened <- nil
			Join(ctx, carried, theirs)
			return nil
		})
	}()
	if err := <-opened; err != nil {
		return nil, err
	}
	tunnel := wire.NewTunnel(ours)
	go func() {
		select {
		case <-ctx.Done():
			tunnel.Abort()
		case <-tunnel.Done():
		}
	}()
	return tunnel, nil
}

// Join copies each connection to the other, and closes both when either ends or ctx does.
func Join(ctx context.Context, a, b io.ReadWriteCloser) {
	part := func() { _, _ = a.Close(), b.Close() }
	defer part()
	defer context.AfterFunc(ctx, part)()
	go func() {
		_, _ = io.Copy(b, a) // Each side sees its connection close, whatever the cause.
		part()
	}()
	_, _ = io.Copy(a, b)
}
