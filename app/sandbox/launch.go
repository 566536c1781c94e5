package sandbox

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/launch"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

// Launch is what the sandbox runs at each boot, and serves.
func (s *Sandbox) Launch() launch.Plan { return s.record().Launch }

// Connect opens a tunnel to a port in the guest. It is reset when ctx ends, or the
// sandbox is suspended or stops. Its traffic holds off idle expiry; its being open does not.
func (s *Sandbox) Connect(ctx context.Context, to wire.Endpoint) (*wire.Tunnel, error) {
	use, err := s.Use(ctx)
	if err != nil {
		return nil, err
	}
	defer use.Close()
	s.m.mu.Lock()
	ctx, leave := Within(ctx, use.run.usable)
	s.m.mu.Unlock()
	tunnel, err := use.Machine.Guest().DialGuest(ctx, to)
	if err != nil {
		leave()
		return nil, use.Explain(err)
	}
	tunnel.Traffic = s.touch
	go func() {
		defer leave()
		select {
		case <-ctx.Done():
			tunnel.Abort()
		case <-tunnel.Done():
		}
	}()
	return tunnel, nil
}

// launchFor works out an order's plan. req has its defaults.
func (m *Manager) launchFor(order Order, req client.CreateRequest, config *settings.Config) (launch.Plan, error) {
	before := launch.Plan{Owner: true}
	if order.origin != nil {
		before = order.origin.Launch
	}
	plan, err := before.With(req)
	if err == nil {
		err = cmp.Or(order.origin.keepsLaunch(req, plan), checkLaunch(plan, config))
	}
	if err != nil {
		return plan, err
	}
	if guest, _ := m.launcher.GuestOf(req.Image); len(plan.Sidecars) > 0 && guest != hypervisor.Linux {
		return plan, fault.New(fault.Unsupported, "Only a Linux sandbox can have sidecars.").WithHint("Leave sidecars out, or use the linux image.")
	}
	plan.Owner = plan.Owner && order.Caller.Owner
	return plan, steersRoot(order.Caller, order.Request, plan.Root)
}

func checkLaunch(plan launch.Plan, config *settings.Config) error {
	err := plan.Check(config)
	for _, sidecar := range plan.Sidecars {
		err = cmp.Or(err, checkEnv(sidecar.Env, config))
	}
	return err
}

// asksForRoot reports whether a request has a command run as root.
func asksForRoot(req client.CreateRequest) bool {
	return req.Root || slices.ContainsFunc(req.Sidecars, func(s client.Sidecar) bool { return s.Root })
}

// steersRoot refuses an agent a say in a command that it has from the owner, and that runs as root.
func steersRoot(caller *tokens.Caller, req client.CreateRequest, root bool) error {
	if root && !caller.Owner && (len(req.Env) > 0 || req.Cwd != "") {
		return tokens.OwnerOnly("env or cwd with a command that runs as root").WithHint("Leave them out, or give a command of your own.")
	}
	return nil
}

// keepsLaunch refuses a fork what its origin decides.
func (o *origin) keepsLaunch(req client.CreateRequest, plan launch.Plan) error {
	switch {
	case o == nil:
	case req.Sidecars != nil:
		return fault.New(fault.Invalid, "A copy has the sidecars of %s.", o.Name).WithHint("Leave sidecars out.")
	case o.restores(req) && (!reflect.DeepEqual(plan.Command, o.Launch.Command) || plan.Cwd != o.Launch.Cwd || plan.Root != o.Launch.Root):
		return fault.New(fault.Invalid, "A copy that keeps the running programs of %s has its command.", o.Name).
			WithHint("Leave command, cwd and root out, or set cold to boot the copy afresh from its disk.")
	}
	return nil
}

// overlayLaunch is a pool's request with what a create gives of a plan.
func overlayLaunch(base, req client.CreateRequest) client.CreateRequest {
	if req.Command != nil {
		base.Command, base.Root = req.Command, false
	}
	if req.Services != nil {
		base.Services = req.Services
	}
	if req.WaitFor != nil {
		base.WaitFor = req.WaitFor
	}
	base.Cwd, base.Root = cmp.Or(req.Cwd, base.Cwd), base.Root || req.Root
	return base
}

// launch starts the sandbox's plan in a guest that has just booted. A failure ends
// only the first boot: after that there are files to get at. It needs the turn.
func (s *Sandbox) launch(r *run, c machine.Config, sidecars []*image.Image, config *settings.Config) error {
	b := &launch.Boot{Plan: s.Launch(), Link: r.guest, Image: c.Image, Images: sidecars, Config: config, Report: s.Report, Note: s.Note}
	start := s.Start()
	if start.Memory || !b.HasWork() {
		return nil
	}
	start.Launched = true
	s.setStart(start)
	starting, cancel := context.WithTimeout(s.life, c.BootTimeout)
	defer cancel()
	err := b.Start(starting)
	if err == nil {
		err = s.awaitServices(b)
	}
	switch {
	case s.life.Err() != nil:
		return s.ended()
	case err != nil && (s.fresh || r.guest.Err() != nil):
		return err
	case err != nil:
		s.notice(fault.From(err).Detail)
	}
	if b.IsJob() && s.record().IdleS > 0 {
		r.commands.ids = append(r.commands.ids, client.Main)
	}
	r.takeoverOwed = s.record().TakenOver
	return s.payTakeover(r, true)
}

// awaitServices gives way to a takeover, which must not wait, and freezes what is waited for.
func (s *Sandbox) awaitServices(b *launch.Boot) error {
	untaken := s.Untaken()
	ctx, leave := Within(s.life, untaken)
	defer leave()
	if err := b.Await(ctx); untaken.Err() == nil {
		return err
	}
	return nil
}
