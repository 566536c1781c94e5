// Package policy holds each sandbox to its grants. It runs the gate of every
// booted sandbox, and carries changes of rules and secrets to it at once.
package policy

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/gate"
	"belljar/app/machine"
	"belljar/app/sandbox"
	"belljar/app/secrets"
	"belljar/app/settings"
)

// Options are what a Keeper works with.
type Options struct {
	Authority *gate.Authority
	// OwnPorts are the daemon's, which no guest reaches.
	OwnPorts  func() []int
	Secrets   *secrets.Store
	Approvals *approvals.Desk
	Settings  *settings.Source
	Log       *slog.Logger

	// ShareFolder and TakeOver do what a yes to those approvals means. The first
	// returns the folder as the sandbox's grants now have it.
	ShareFolder func(context.Context, *sandbox.Sandbox, client.Folder) (client.Folder, error)
	TakeOver    func(context.Context, *sandbox.Sandbox) error
	// SaveFiles does the same for an offer of files.
	SaveFiles func(ctx context.Context, s *sandbox.Sandbox, files []client.OfferedFile, to string) error
}

// Keeper has a Guard for each sandbox of a home.
type Keeper struct {
	Options

	mu     sync.Mutex
	guards map[*sandbox.Sandbox]*Guard
}

// New returns a keeper, whose Hooks the sandboxes' manager must call.
func New(options Options) *Keeper {
	return &Keeper{Options: options, guards: map[*sandbox.Sandbox]*Guard{}}
}

// Hooks are the keeper's part in the life of sandboxes.
func (k *Keeper) Hooks() sandbox.Hooks {
	return sandbox.Hooks{
		Admit:   k.admit,
		Opened:  k.opened,
		Booted:  func(ctx context.Context, s *sandbox.Sandbox, m *machine.Machine) error { return k.Of(s).booted(ctx, m) },
		Resumed: func(ctx context.Context, s *sandbox.Sandbox) { k.Of(s).catchUp(ctx) },
		Gone:    k.gone,
	}
}

// Of returns a sandbox's guard. That of a deleted one refuses every change.
func (k *Keeper) Of(s *sandbox.Sandbox) *Guard {
	k.mu.Lock()
	defer k.mu.Unlock()
	if g := k.guards[s]; g != nil {
		return g
	}
	return k.newGuard(s)
}

func (k *Keeper) opened(s *sandbox.Sandbox) {
	g := k.newGuard(s)
	k.mu.Lock()
	k.guards[s] = g
	k.mu.Unlock()
	// A secret may have changed since the grants were made or stored.
	g.followSecrets(s.Context())
}

func (k *Keeper) gone(s *sandbox.Sandbox) {
	k.Approvals.Withdraw(k.Of(s))
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.guards, s)
}

// each works on all guards at once, so that a slow guest holds up no other.
func (k *Keeper) each(do func(*Guard)) {
	k.mu.Lock()
	guards := slices.Collect(maps.Values(k.guards))
	k.mu.Unlock()
	var work sync.WaitGroup
	for _, g := range guards {
		work.Go(func() { do(g) })
	}
	work.Wait()
}
