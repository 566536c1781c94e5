package policy

import (
	"context"
	"slices"
	"time"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/gate"
	"belljar/app/guestlink"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// tellTimeout bounds how long a guest can hold up a change that is already in force.
const tellTimeout = 10 * time.Second

// boot is the gate of one run of a sandbox's machine.
type boot struct {
	gate *gate.Gate
	link *guestlink.Link
}

func (g *Guard) booted(ctx context.Context, m *machine.Machine) error {
	if err := g.state.Load().broken; err != nil {
		return err
	}
	if err := g.loadSecrets(ctx); err != nil {
		return err
	}
	b := &boot{gate: g.newGate(), link: m.Guest()}
	g.changing.Lock()
	b.gate.SetRules(g.state.Load().network)
	g.boot.Store(b)
	g.changing.Unlock()
	go func() {
		<-m.Done()
		g.boot.CompareAndSwap(b, nil)
	}()
	if err := g.tell(ctx, b); err != nil {
		return err
	}
	m.CheckTrust(ctx)
	go func() {
		for m.AwaitRejoin() {
			g.catchUp(ctx)
		}
	}()
	go g.watchProtected(ctx, b.link)
	b.link.HandleDials(func() int { return settings.Connections.In(g.keeper.Settings.Latest()) }, func(ctx context.Context, to wire.Dial, conn *wire.Tunnel) {
		b.gate.Serve(ctx, to, conn)
	})
	return nil
}

func (g *Guard) newGate() *gate.Gate {
	k := g.keeper
	return gate.New(gate.Options{
		Sandbox: g.View().Name, Authority: k.Authority, OwnPorts: k.OwnPorts, Config: k.Settings.Latest, Secrets: g.secretsInForce, Note: g.noteTraffic,
		Ask: g.ask, Asking: g.asking, Sent: &g.sent,
	})
}

func (g *Guard) asking(host string, port int) bool {
	q := approvals.HostQuestion(host, port)
	return slices.ContainsFunc(g.keeper.Approvals.List(), func(a client.Approval) bool {
		return a.Sandbox == g.ID() && a.Kind == q.Kind && a.Subject == q.Subject
	})
}

// catchUp tells a running guest what has changed.
func (g *Guard) catchUp(ctx context.Context) {
	b := g.boot.Load()
	if b == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tellTimeout)
	defer cancel()
	if err := g.tell(ctx, b); err != nil && b.link.Err() == nil {
		g.keeper.Log.Warn("the guest was not told of a change of its grants", "sandbox", g.ID(), "error", err)
	}
}

func (g *Guard) tell(ctx context.Context, b *boot) error {
	g.telling.Lock()
	defer g.telling.Unlock()
	network := g.keeper.Baseline()
	network.HostPorts = g.state.Load().Network.HostPorts
	if err := b.link.SetNetwork(ctx, network); err != nil {
		return err
	}
	return b.link.SetEnv(ctx, g.Environment())
}
