package machine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// Placement is the runtime for an image.
type Placement struct {
	Runtime string
	// Reason says why Auto picked it.
	Reason string

	backend hypervisor.Backend
	status  hypervisor.Status
}

// Place finds the best runtime that can run an image. It builds and boots nothing.
func (l *Launcher) Place(ctx context.Context, runtime, imageName string) (Placement, error) {
	candidates, err := l.candidates(runtime)
	if err != nil {
		return Placement{}, err
	}
	guest, err := l.GuestOf(imageName)
	if err != nil {
		return Placement{}, err
	}
	var refusal *fault.Error
	var passedOver []string
	for _, b := range candidates {
		status := b.Probe(ctx)
		if !runs(status, imageName, guest) {
			continue
		}
		if len(status.Accelerators) == 0 {
			if status.Cause != nil {
				l.opts.Log.Warn("a runtime is not available", "runtime", b.Name(), "error", status.Cause)
			}
			if guest == hypervisor.Windows {
				status.Hint = winhost.WithoutQEMU(status.Hint)
			}
			refusal = cmp.Or(refusal, fault.New(fault.Unavailable, "%s", status.Detail).WithHint("%s", status.Hint).WithCause(status.Cause))
			passedOver = append(passedOver, b.Name()+" would be better, but is not available. "+status.Detail)
			continue
		}
		p := Placement{Runtime: b.Name(), backend: b, status: status}
		if runtime != b.Name() {
			p.Reason = words(b.Name()+" is the best runtime here for the "+imageName+" image.", strings.Join(passedOver, " "))
		}
		return p, nil
	}
	if ctx.Err() != nil {
		return Placement{}, context.Cause(ctx)
	}
	if refusal != nil {
		return Placement{}, refusal
	}
	for _, b := range l.opts.Backends {
		if len(candidates) < len(l.opts.Backends) && runs(b.Probe(ctx), imageName, guest) {
			return Placement{}, fault.New(fault.InvalidPlacement, "The runtime %s cannot run the %s image.", runtime, imageName).
				WithHint("Use the runtime %s, or %s.", b.Name(), Auto)
		}
	}
	return Placement{}, fault.New(fault.InvalidPlacement, "No runtime on this computer can run the %s image.", imageName).
		WithHint("Valid images: %s.", strings.Join(image.Names(), ", "))
}

// runs reports whether a back end, once it is available, can run an image.
func runs(status hypervisor.Status, imageName string, guest hypervisor.OS) bool {
	return suits(status, imageName) && (len(status.Guests) == 0 || slices.Contains(status.Guests, guest))
}

// GuestOf is the system that an image holds.
func (l *Launcher) GuestOf(imageName string) (hypervisor.OS, error) {
	if guest := hypervisor.OS(imageName); guest == hypervisor.Windows || guest == hypervisor.MacOS {
		return guest, nil
	}
	if img := l.opts.Images.Imported(imageName); img != nil {
		return hypervisor.OS(img.OS), nil
	}
	if image.IsReference(imageName) {
		return hypervisor.Linux, nil
	}
	err := image.CheckName(imageName)
	if err != nil {
		err = cmp.Or(l.opts.Images.Damaged(imageName), err)
	}
	return hypervisor.Linux, err
}

// explainAuto says, for each of Belljar's own images, which runtime Auto picks.
func (l *Launcher) explainAuto(ctx context.Context) map[string]string {
	reasons := map[string]string{}
	for _, guest := range []hypervisor.OS{hypervisor.Linux, hypervisor.Windows, hypervisor.MacOS} {
		if p, err := l.Place(ctx, Auto, string(guest)); err == nil {
			reasons[p.Runtime] = words(reasons[p.Runtime], p.Reason)
		}
	}
	return reasons
}
