// Package machine turns a back end's bare virtual machine into one that is
// ready for use: booted from an image, joined to its agent, and watched.
package machine

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
)

// Auto leaves the choice of a runtime or an accelerator to Belljar.
const Auto = "auto"

// Options are what a Launcher works with.
type Options struct {
	// Backends are the runtimes, best first.
	Backends []hypervisor.Backend
	Images   *image.Store
	// Obtain, if set, gets an image by its name, which may be a registry's reference.
	Obtain func(context.Context, string, *client.Credentials, func(client.Progress)) (*image.Image, error)
	// Owner is the folder that holds every machine's Dir.
	Owner string
	// Agent is the path of the guest agent. By default it is looked for beside
	// the running program.
	Agent string
	Log   *slog.Logger
}

// Launcher starts machines.
type Launcher struct {
	opts  Options
	agent digestCache
}

// NewLauncher returns a Launcher.
func NewLauncher(opts Options) *Launcher {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	if opts.Obtain == nil {
		opts.Obtain = func(ctx context.Context, name string, _ *client.Credentials, progress func(client.Progress)) (*image.Image, error) {
			return opts.Images.Ensure(ctx, name, progress)
		}
	}
	return &Launcher{opts: opts}
}

// Policy is the owner's say in how machines run.
type Policy struct {
	// Accelerator is Auto, or the only accelerator to use.
	Accelerator      string
	RequireIsolation bool
}

// PlanRequest is what is known of a machine before it boots.
type PlanRequest struct {
	Runtime string
	Image   string
	// Digest pins the image, if it is set.
	Digest string
	// Credentials are for the image's registry.
	Credentials *client.Credentials
	// Layers, if set, makes the image to boot from one that is not pinned.
	Layers func(context.Context, *image.Image, func(client.Progress)) (*image.Image, error)
	Policy
}

// Plan is how a machine will run.
type Plan struct {
	Runtime          string
	Accelerator      string
	HardwareIsolated bool
	OS               string
	Image            *image.Image
}

// Reap ends the machines that an earlier daemon left running.
func (l *Launcher) Reap(ctx context.Context) error {
	var errs []error
	for _, b := range l.opts.Backends {
		errs = append(errs, b.Reap(ctx, l.opts.Owner))
	}
	return errors.Join(errs...)
}

// Backend returns the back end of a Plan's runtime.
func (l *Launcher) Backend(runtime string) (hypervisor.Backend, error) {
	candidates, err := l.candidates(runtime)
	if err != nil {
		return nil, err
	}
	return candidates[0], nil
}

func (l *Launcher) candidates(runtime string) ([]hypervisor.Backend, error) {
	if runtime == "" || runtime == Auto {
		return l.opts.Backends, nil
	}
	valid := []string{Auto}
	for _, b := range l.opts.Backends {
		if b.Name() == runtime {
			return []hypervisor.Backend{b}, nil
		}
		valid = append(valid, b.Name())
	}
	return nil, fault.New(fault.InvalidPlacement, "The runtime %q does not exist on this computer.", runtime).
		WithHint("Valid runtimes: %s.", strings.Join(valid, ", "))
}

// Plan gets the image, building or pulling it if need be, and picks the accelerator.
// The image cannot be removed until ctx ends.
func (l *Launcher) Plan(ctx context.Context, req PlanRequest, progress func(client.Progress)) (Plan, error) {
	if _, err := l.GuestOf(req.Image); err != nil && req.Digest != "" {
		req.Image = req.Digest // Its name has gone to an image that was then removed.
	}
	placed, err := l.Place(ctx, req.Runtime, req.Image)
	if err != nil {
		return Plan{}, err
	}
	b, status := placed.backend, placed.status
	var img *image.Image
	switch {
	case status.Supplies != "":
		img = image.Supplied(status.Supplies)
	case req.Digest != "":
		img, err = l.opts.Images.Get(req.Digest)
	default:
		img, err = l.opts.Obtain(ctx, req.Image, req.Credentials, func(p client.Progress) {
			report(progress, p.Step, p.Percent*builtPercent/100)
		})
	}
	if err == nil && req.Digest == "" && req.Layers != nil {
		img, err = req.Layers(ctx, img, func(p client.Progress) { report(progress, p.Step, p.Percent*builtPercent/100) })
	}
	if err == nil {
		err = l.opts.Images.Hold(ctx, img)
	}
	if err != nil {
		return Plan{}, err
	}
	choice, err := l.choose(ctx, b, status, img, req.Policy, progress)
	if err != nil {
		return Plan{}, err
	}
	return Plan{Runtime: b.Name(), Accelerator: choice.Name, HardwareIsolated: choice.HardwareIsolated, OS: img.OS, Image: img}, nil
}

// builtPercent is how much of the way to ready the building of an image is.
const builtPercent = 90

func report(progress func(client.Progress), step string, percent int) {
	if progress != nil {
		progress(client.Progress{Step: step, Percent: percent})
	}
}
