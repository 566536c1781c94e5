package policy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/profiles"
	"belljar/app/rules"
	"belljar/app/sandbox"
	"belljar/app/tokens"
)

// Guard holds one sandbox to its grants.
type Guard struct {
	*sandbox.Sandbox
	keeper *Keeper

	// changing orders changes, so that the gate always has the rules that are stored.
	changing sync.Mutex
	state    atomic.Pointer[state]
	boot     atomic.Pointer[boot]
	// telling orders what the guest is told.
	telling sync.Mutex
	sent    gate.Sent
	blocked blockedLog
}

// state is a sandbox's grants, made ready for deciding. It never changes.
type state struct {
	sandbox.Grants
	network, refused *rules.Set
	// broken is why the stored rules deny all.
	broken error
}

func compile(grants sandbox.Grants) (*state, error) {
	network, err := rules.Compile(grants.Network)
	if err != nil {
		return nil, err
	}
	grants.Network = network.Network()
	refused, err := rules.CompileHosts(grants.Refused[client.ApprovalHost])
	return &state{Grants: grants, network: network, refused: refused}, err
}

func (k *Keeper) newGuard(s *sandbox.Sandbox) *Guard {
	g := &Guard{Sandbox: s, keeper: k}
	now, err := compile(s.Grants())
	if err != nil {
		now = &state{broken: fault.New(fault.Invalid, "The sandbox's rules cannot be used. %s", fault.From(err).Detail).
			WithHint("The owner can replace them with `belljar network --reset`.")}
	}
	g.state.Store(now)
	return g
}

// change stores what edit makes of the rules, refusals and secrets. When it
// returns, they hold for open connections too.
func (g *Guard) change(ctx context.Context, edit func(*sandbox.Grants) error) error {
	if err := g.store(edit); err != nil {
		return err
	}
	// The guest only needs to know; the host enforces.
	if !g.View().Suspended {
		g.catchUp(ctx)
	}
	return nil
}

func (g *Guard) store(edit func(*sandbox.Grants) error) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	grants := g.Grants()
	if err := edit(&grants); err != nil {
		return err
	}
	next, err := compile(grants)
	if err != nil {
		return err
	}
	err = g.UpdateGrants(func(stored *sandbox.Grants) {
		stored.Network, stored.Refused, stored.Secrets, stored.Placeholders = next.Network, next.Refused, next.Secrets, next.Placeholders
	})
	if err != nil {
		return err
	}
	g.state.Store(next)
	if b := g.boot.Load(); b != nil {
		b.gate.SetRules(next.network)
	}
	return nil
}

// SetNetwork replaces the sandbox's rules.
func (g *Guard) SetNetwork(ctx context.Context, network client.Network) error {
	return g.changeRules(ctx, func(grants *sandbox.Grants) error {
		grants.Network = network
		return nil
	})
}

// ChangeNetwork adds and removes some of the sandbox's rules.
func (g *Guard) ChangeNetwork(ctx context.Context, change client.NetworkChange) error {
	return g.changeRules(ctx, func(grants *sandbox.Grants) (err error) {
		grants.Network, err = profiles.ChangeNetwork(grants.Network, change)
		return err
	})
}

func (g *Guard) changeRules(ctx context.Context, edit func(*sandbox.Grants) error) error {
	if err := g.change(ctx, edit); err != nil {
		return err
	}
	g.Note(client.TimelineEvent{Kind: client.KindApproval, Actor: tokens.OwnerID, Summary: "Changed the network rules", Reason: describe(g.state.Load().Network)})
	g.keeper.Approvals.Review(g)
	return nil
}

func without(list []string, item string) []string {
	return slices.DeleteFunc(list, func(other string) bool { return other == item })
}
