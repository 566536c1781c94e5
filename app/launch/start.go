package launch

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// Disks are the extra disks of a machine whose sidecars have these images.
func Disks(images []*image.Image) (disks []machine.Disk) {
	for _, img := range images {
		for _, file := range disksOf(img) {
			if disk := (machine.Disk{Path: file, Digest: img.Digest}); !slices.Contains(disks, disk) {
				disks = append(disks, disk)
			}
		}
	}
	return disks
}

// disksOf lists an image's disks, the lowest first.
func disksOf(img *image.Image) []string { return append([]string{img.Root()}, img.LayerDisks()...) }

// Boot is a guest in which none of a plan runs yet.
type Boot struct {
	Plan
	Link  *guestlink.Link
	Image *image.Image
	// Images are those of the sidecars, in their order.
	Images []*image.Image
	Config *settings.Config
	// Report and Note tell of its progress, and of each command.
	Report func(client.Progress)
	Note   func(client.TimelineEvent)

	running []string
}

// HasWork reports whether there is anything to start or to wait for.
func (b *Boot) HasWork() bool {
	return len(b.Sidecars) > 0 || len(b.WaitFor) > 0 || !isEmpty(b.mainCommand())
}

func (b *Boot) mainCommand() wire.Exec {
	return b.command(client.Sidecar{Name: client.Main, Command: b.Command, Cwd: b.Cwd, Root: b.Root}, b.Image.Config)
}

// command starts a cwd that is not absolute at the image's.
func (b *Boot) command(s client.Sidecar, own image.Config) wire.Exec {
	c := cmp.Or(s.Command, &client.Command{Argv: slices.Concat(own.Entrypoint, own.Command)})
	if own.WorkingDir != "" && !path.IsAbs(s.Cwd) && !strings.HasPrefix(s.Cwd, "~") {
		s.Cwd = path.Join(own.WorkingDir, s.Cwd)
	}
	return wire.Exec{
		ID: s.Name, Command: c.Line, Argv: c.Argv, Cwd: s.Cwd, Env: s.Env, Root: s.Root, Owner: b.Owner,
		MaxOutput: settings.OutputBytes.In(b.Config), MaxBackground: settings.Processes.In(b.Config),
	}
}

func isEmpty(c wire.Exec) bool { return strings.TrimSpace(c.Command) == "" && len(c.Argv) == 0 }

// Start starts the sidecars and the command. One that fails keeps no other from starting.
func (b *Boot) Start(ctx context.Context) error {
	var errs []error
	for i, s := range b.Sidecars {
		b.Report(client.Progress{Step: "Starting " + s.Name, Percent: 96})
		errs = append(errs, b.startSidecar(ctx, s.Sidecar, b.Images[i]))
	}
	if c := b.mainCommand(); !isEmpty(c) {
		_, err := b.Link.Spawn(ctx, c)
		errs = append(errs, b.started(c, err))
	}
	return cmp.Or(errs...)
}

func (b *Boot) startSidecar(ctx context.Context, s client.Sidecar, img *image.Image) error {
	sidecar := wire.Sidecar{Exec: b.command(s, img.Config), Image: wire.Image{
		Headless: true, Env: img.Config.Env, WorkingDir: img.Config.WorkingDir, User: img.Config.User,
	}}
	if isEmpty(sidecar.Exec) {
		return fault.New(fault.Invalid, "The sidecar %s has nothing to run.", s.Name).WithHint("Give it a command.")
	}
	all := Disks(b.Images)
	for _, file := range disksOf(img) {
		sidecar.Disks = append(sidecar.Disks, wire.ExtraDisk(slices.Index(all, machine.Disk{Path: file, Digest: img.Digest})))
	}
	return b.started(sidecar.Exec, b.Link.StartSidecar(ctx, sidecar))
}

// started notes a command, and words its failure.
func (b *Boot) started(c wire.Exec, err error) error {
	event := client.TimelineEvent{Kind: client.KindExec, Summary: "Started " + c.ID, Command: c.Command + strings.Join(c.Argv, " ")}
	if c.Root {
		event.Summary += " as root"
	}
	if err == nil {
		b.Note(event)
		b.running = append(b.running, c.ID)
		return nil
	}
	f := fault.From(err)
	event.Summary, event.Error = "Could not start "+c.ID, f.Detail
	b.Note(event)
	return fault.New(fault.GuestFailed, "%s did not start. %s", title(c.ID), f.Detail).WithCause(f.Cause).
		WithHint("Give a command and cwd that its image has. An image without a shell takes a command as a list.")
}
