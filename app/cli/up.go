package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/remotes"
	"belljar/app/settings"
)

type upOptions struct {
	request             client.CreateRequest
	view, reuse, noWait bool
}

func (a *app) upCommand() *cobra.Command {
	var o upOptions
	cmd := &cobra.Command{
		Use:     "up [NAME]",
		Short:   "Make a sandbox and print its viewer link",
		Long:    "Make a sandbox and print its viewer link. Ctrl-C cancels it and leaves nothing behind.",
		Example: "  belljar up --view\n  belljar up work --persistent --reuse",
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(_ *cobra.Command, args []string) error {
			return o.takeName(args)
		}),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error { return a.up(ctx, c, o) }),
	}
	addCreateFlags(cmd, &o.request)
	addKeepingFlags(cmd, &o.request)
	f := cmd.Flags()
	f.BoolVar(&o.view, "view", false, "open the viewer, if there is a display")
	f.BoolVar(&o.reuse, "reuse", false, "if the name is taken, wake that sandbox and leave its settings as they are")
	f.BoolVar(&o.noWait, "no-wait", false, "return at once, while it starts")
	return cmd
}

func (o *upOptions) takeName(args []string) error {
	if len(args) == 1 {
		if o.request.Name != "" {
			return usagef("Give the name once: as NAME or with --name.")
		}
		o.request.Name = args[0]
	}
	if o.reuse && o.request.Name == "" {
		return usagef("--reuse needs a name.")
	}
	return nil
}

// addCreateFlags adds the flags that up and run share.
func addCreateFlags(cmd *cobra.Command, r *client.CreateRequest) {
	f := cmd.Flags()
	f.StringVar(&r.Name, "name", "", "the sandbox's `NAME`; made up if left out")
	f.StringVar(&r.Image, "image", "", "the guest `IMAGE`")
	f.StringVar(&r.On, "on", "", "the `MACHINE` to run on: local, or direct:NAME for one that is attached")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("on", fromDaemon(locations)))
	f.StringVar(&r.Runtime, "runtime", "", "the `RUNTIME` to run with; doctor lists them")
	addSizeFlags(f, &r.CPUs, &r.MemoryMB, &r.DiskGB)
	f.Var(optionalFlag("WIDTHxHEIGHT", &r.Screen, parseScreen), "screen", "the screen's size in pixels")
	f.Var(optionalFlag("DURATION", &r.LifetimeS, parseSeconds), "lifetime", "expire this long from now, or never")
	f.Var(valueFlag("DURATION", &r.QueueS, parseSeconds), "queue", "wait this long for memory or disk to come free")
	f.VarP(pairsFlag(&r.Labels), "label", "l", "add a label; may be repeated")
	f.VarP(pairsFlag(&r.Env), "env", "e", "set a variable for every program in it; may be repeated")
	f.Var(layerFlag(&r.Layers), "layer", "build a layer over the image: apt=, pip=, uv=, run=, copy=FROM:TO or env=KEY=VALUE; may be repeated")
	f.BoolVar(&r.Cold, "cold", false, "boot afresh instead of starting from the warm template")
	f.StringVar(&r.From, "from", "", "copy this `CHECKPOINT` or sandbox, with its grants as they are now")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("from", fromDaemon(checkpointNames)))
	f.StringVar(&r.Pool, "pool", "", "take it from this `POOL`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pool", fromDaemon(poolNames)))
	f.BoolVar(&r.Agents, "agents", false, "let agent tokens use it")
	addLaunchFlags(f, r)
	addGrantFlags(cmd, r)
	offer(cmd, "image", image.Names()...)
}

// addKeepingFlags adds the flags for how long a sandbox stays.
func addKeepingFlags(cmd *cobra.Command, r *client.CreateRequest) {
	switchFlag(cmd.Flags(), &r.Persistent, "persistent", "keep its files when the daemon stops")
	cmd.Flags().Var(optionalFlag("DURATION", &r.IdleS, parseSeconds), "idle", "expire after this long unused, or never")
	addExpiryFlag(cmd, &r.OnExpire)
}

func addSizeFlags(f *pflag.FlagSet, cpus, memoryMB, diskGB *int) {
	f.Var(valueFlag("N", cpus, parseCount), "cpus", "processors")
	f.Var(valueFlag("N", memoryMB, parseCount), "memory-mb", "memory in MiB")
	f.Var(valueFlag("N", diskGB, parseCount), "disk-gb", "disk in GiB")
}

func addExpiryFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "on-expire", "", "the `ACTION` when it expires: delete or suspend")
	offer(cmd, "on-expire", "delete", "suspend")
}

func (a *app) up(ctx context.Context, c *client.Client, o upOptions) error {
	a.noteOtherVersion(ctx, c)
	sandbox, err := a.obtain(ctx, c, o)
	if err != nil {
		return err
	}
	link, err := c.ViewerLink(ctx, sandbox.ID, fullAccess)
	if err != nil {
		return err
	}
	a.warnIfEmulated(sandbox)
	a.warn(sandbox.Warnings)
	a.noteLeftOut(ctx, c, sandbox)
	if a.json {
		err = a.printJSON(struct {
			*client.Sandbox
			ViewerLink *client.ViewerLink `json:"viewer_link"`
		}{sandbox, link})
	} else if err = a.printState(sandbox); err == nil {
		err = a.result(link, "Viewer: %s", link.URL)
	}
	if o.view {
		a.openViewer(link.URL)
	}
	return err
}

// obtain makes the sandbox, or with --reuse wakes the one that has its name.
func (a *app) obtain(ctx context.Context, c *client.Client, o upOptions) (*client.Sandbox, error) {
	config, err := loadConfig()
	if err != nil {
		return nil, err
	}
	// A namesake on another machine is not the one that is meant.
	named := target{c, remotes.PlaceOf(o.request, config) + ":" + strings.TrimSpace(o.request.Name)}
	if o.reuse {
		// Looking comes first, as a create could be refused for lack of room.
		if sandbox, err := a.wake(ctx, named, o.noWait); !client.IsCode(err, client.CodeNotFound) {
			return sandbox, err
		}
	}
	sandbox, err := a.create(ctx, c, o.request)
	switch {
	case o.reuse && client.IsCode(err, client.CodeExists): // Another command got there first.
		return a.wake(ctx, named, o.noWait)
	case err != nil || o.noWait:
		return sandbox, err
	}
	ready, err := a.waitReady(ctx, target{c, sandbox.ID})
	if err != nil {
		a.discard(ctx, c, sandbox)
	}
	return ready, err
}

// create outlasts a Ctrl-C, so that no sandbox is made without our learning its ID.
func (a *app) create(ctx context.Context, c *client.Client, request client.CreateRequest) (*client.Sandbox, error) {
	request, err := wholeRequest(ctx, c, request)
	if err == nil {
		err = a.pullSidecars(ctx, c, request)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	return c.CreateAsync(ctx, request)
}

// wholeRequest adds to the flags what their profile and this process's environment say.
func wholeRequest(ctx context.Context, c *client.Client, request client.CreateRequest) (client.CreateRequest, error) {
	config, err := loadConfig()
	if err != nil {
		return request, err
	}
	// What a pool or a source says goes before any default.
	if request, err = addToProfile(ctx, c, config, request); err != nil || request.Pool != "" || request.From != "" {
		return request, err
	}
	request = config.OverrideImage(config.Overrides(request))
	// A daemon that already runs cannot see this process's credentials either.
	request.Credentials = environmentCredentials(request.Image)
	return request, nil
}

func (a *app) wake(ctx context.Context, t target, noWait bool) (*client.Sandbox, error) {
	sandbox, err := t.Get(ctx, t.ref)
	switch {
	case err != nil:
		return nil, err
	case sandbox.Suspended || sandbox.Phase == client.Stopped:
		return a.withProgress(ctx, t, (*client.Client).Resume)
	case noWait:
		return sandbox, nil
	}
	return a.waitReady(ctx, t)
}

// discard deletes a sandbox that this command made, even after a Ctrl-C.
func (a *app) discard(ctx context.Context, c *client.Client, sandbox *client.Sandbox) {
	if ctx.Err() != nil {
		a.note("Cancelled; deleting %s.", sandbox.Title())
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	if err := c.Delete(ctx, sandbox.ID); err != nil && !client.IsCode(err, client.CodeNotFound) {
		a.note("Warning: %s may still exist. %v", sandbox.Title(), err)
	}
	a.noteUnreviewed(ctx, c, sandbox.ID)
}

func (a *app) warnIfEmulated(s *client.Sandbox) {
	// Until an accelerator is chosen, nothing is known.
	if s.Accelerator != "" && !s.HardwareIsolated {
		a.note("Warning: %s is not hardware-isolated. It runs in software emulation, which is slower and a weaker barrier; `belljar doctor` says why.", s.Title())
	}
}

// noteOtherVersion only tells, since a restart would delete sandboxes.
func (a *app) noteOtherVersion(ctx context.Context, c *client.Client) {
	if health, err := c.Health(ctx); err == nil && health.Version != client.Version {
		a.note("Note: this is Belljar %s, but the running daemon is %s.", client.Version, health.Version)
		a.note("To switch, run `belljar quit` first; that deletes every sandbox that is not persistent.")
	}
}

func loadConfig() (*settings.Config, error) {
	h, err := home.Default()
	if err != nil {
		return nil, err
	}
	return settings.Load(h.Config())
}
