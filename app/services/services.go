// Package services leads from this computer's loopback to ports in sandboxes, by
// forwards and by links. Both outlast a sandbox's suspends and restarts, and end
// with it or with the daemon.
package services

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/guest/wire"
)

// Sandbox is what this package needs of a *sandbox.Sandbox.
type Sandbox interface {
	Context() context.Context
	Access(context.Context, *tokens.Caller) (context.Context, context.CancelFunc)
	StatusAccess(context.Context, *tokens.Caller) (context.Context, context.CancelFunc)
	Connect(context.Context, wire.Endpoint) (*wire.Tunnel, error)
	Note(client.TimelineEvent)
}

// Options are what a Keeper works with.
type Options struct {
	Config func() *settings.Config
	// IsCredential knows Belljar's own tokens and tickets, which no guest may be sent.
	IsCredential func(secret string) bool
	// Working ends when all agents are stopped.
	Working func() context.Context
	Log     *slog.Logger
}

// Keeper holds the forwards and links of a daemon.
type Keeper struct {
	Options
	// ownAddresses says that each link gets a loopback address of its own.
	ownAddresses bool

	mu       sync.Mutex
	forwards []*forward
	// links has those that work, and the latest that have ended, which say so.
	links []*link
	open  map[share]int
}

// share is those who draw on one limit of connections, so that agents cannot use up the owner's.
type share struct {
	box   Sandbox
	owner bool
}

// New returns a Keeper. Close it.
func New(options Options) *Keeper {
	return &Keeper{Options: options, ownAddresses: wholeLoopback, open: map[share]int{}}
}

// Close follows the end of all sandboxes.
func (k *Keeper) Close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.links {
		_ = l.server.Close()
	}
}

// Ports lists the ports that are listened on, which no guest may reach.
func (k *Keeper) Ports() (ports []int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, f := range k.forwards {
		ports = append(ports, int(addressOf(f.listener).Port()))
	}
	for _, l := range k.links {
		ports = append(ports, int(l.address.Port()))
	}
	return ports
}

// connect is Sandbox.Connect within the limit. The tunnel is reset when life ends.
func (k *Keeper) connect(life context.Context, s share, to wire.Endpoint) (*wire.Tunnel, error) {
	count := func(change int) int {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.open[s] += change; k.open[s] == 0 {
			delete(k.open, s)
		}
		return k.open[s]
	}
	if config := k.Config(); count(1) > settings.ServiceConnections.In(config) {
		count(-1)
		return nil, settings.ServiceConnections.Refusal(config, fault.NoCapacity, "The number of connections into the sandbox")
	}
	tunnel, err := s.box.Connect(life, to)
	if err != nil {
		count(-1)
		return nil, err
	}
	go func() {
		<-tunnel.Done()
		count(-1)
	}()
	return tunnel, nil
}

func addressOf(listener net.Listener) netip.AddrPort {
	address, _ := listener.Addr().(*net.TCPAddr)
	return netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), uint16(address.Port))
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:16]) }

func sameID(id, typed string) bool { return strings.EqualFold(id, strings.TrimSpace(typed)) }

// those returns the items that match.
func those[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

func note(box Sandbox, caller *tokens.Caller, summary string) {
	box.Note(client.TimelineEvent{Kind: client.KindLifecycle, Actor: caller.Name, Summary: summary})
}
