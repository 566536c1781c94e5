package services

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/pause"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/guest/wire"
)

type forward struct {
	client.Forward
	box      Sandbox
	listener *net.TCPListener
	life     context.Context
	end      context.CancelFunc
}

// Forward listens on a port of loopback, or with 0 on any, for the owner.
func (k *Keeper) Forward(box Sandbox, owner *tokens.Caller, to wire.Endpoint, hostPort int) (client.Forward, error) {
	if hostPort < 0 || hostPort > 65535 {
		return client.Forward{}, fault.New(fault.Invalid, "host_port must be from 1 to 65535, not %d.", hostPort).WithHint("Leave it out for any free port.")
	}
	f, err := k.addForward(box, to, hostPort)
	if err != nil {
		return client.Forward{}, err
	}
	context.AfterFunc(f.life, func() { k.dropForward(f) })
	go k.accept(f, to)
	note(box, owner, fmt.Sprintf("Forwarded %s to port %d", f.Address, f.Port))
	return f.Forward, nil
}

func (k *Keeper) addForward(box Sandbox, to wire.Endpoint, hostPort int) (*forward, error) {
	if err := context.Cause(box.Context()); err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if config := k.Config(); len(k.forwardsTo(box)) >= settings.Forwards.In(config) {
		return nil, settings.Forwards.Refusal(config, fault.NoCapacity, "The number of forwards")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: hostPort})
	if err != nil {
		return nil, fault.New(fault.Conflict, "Belljar cannot listen: %v.", err).WithHint("Choose another port on this computer, or leave it out for any free one.")
	}
	f := &forward{box: box, listener: listener}
	f.Forward = client.Forward{ID: newID("fw_"), Address: addressOf(listener).String(), Port: to.Port, Sidecar: to.Sidecar}
	f.life, f.end = context.WithCancel(box.Context())
	k.forwards = append(k.forwards, f)
	return f, nil
}

func (k *Keeper) dropForward(f *forward) {
	f.end()
	_ = f.listener.Close()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.forwards = slices.DeleteFunc(k.forwards, func(other *forward) bool { return other == f })
}

// forwardsTo needs mu.
func (k *Keeper) forwardsTo(box Sandbox) []*forward {
	return those(k.forwards, func(f *forward) bool { return f.box == box })
}

// Forwards lists those to a sandbox.
func (k *Keeper) Forwards(box Sandbox) client.ForwardList {
	k.mu.Lock()
	defer k.mu.Unlock()
	list := client.ForwardList{Forwards: []client.Forward{}}
	for _, f := range k.forwardsTo(box) {
		list.Forwards = append(list.Forwards, f.Forward)
	}
	return list
}

// CloseForward frees a forward's port and resets its connections.
func (k *Keeper) CloseForward(box Sandbox, owner *tokens.Caller, id string) error {
	k.mu.Lock()
	found := those(k.forwardsTo(box), func(f *forward) bool { return sameID(f.ID, id) })
	k.mu.Unlock()
	if len(found) == 0 {
		return fault.New(fault.NotFound, "This sandbox has no forward %.80q.", id).WithHint("`belljar forward --list` shows those that it has.")
	}
	k.dropForward(found[0])
	note(box, owner, "Closed the forward on "+found[0].Address)
	return nil
}

func (k *Keeper) accept(f *forward, to wire.Endpoint) {
	for {
		conn, err := f.listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // There are no descriptors left, for now.
			_ = pause.For(f.life, 100*time.Millisecond)
		default:
			go k.carry(f, conn, to)
		}
	}
}

func (k *Keeper) carry(f *forward, conn *net.TCPConn, to wire.Endpoint) {
	tunnel, err := k.connect(f.life, share{f.box, true}, to)
	if err != nil {
		wire.Reset(conn)
		return
	}
	go func() {
		<-tunnel.Done()
		_ = conn.SetDeadline(time.Now()) // A client that reads nothing must not hold on to it.
	}()
	wire.Splice(conn, tunnel)
}
