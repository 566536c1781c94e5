package machine

import (
	"context"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
)

const notIsolated = "Sandboxes are emulated: they are slower, and not hardware-isolated."

// choice is an accelerator, with the reason why no better one was chosen.
type choice struct {
	hypervisor.Accelerator
	detail, hint string
}

// choose picks the best accelerator that the policy allows and that works.
// Without an image nothing can be proved, and what needs proof is passed over.
func (l *Launcher) choose(ctx context.Context, b hypervisor.Backend, status hypervisor.Status,
	img *image.Image, policy Policy, progress func(client.Progress),
) (choice, error) {
	c := choice{detail: status.Detail, hint: status.Hint}
	candidates := status.Accelerators
	if only := policy.Accelerator; only != "" && only != Auto {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(a hypervisor.Accelerator) bool { return a.Name != only })
		c.detail = words(c.detail, "The setting `accelerator` allows only "+only+".")
		c.hint = words(c.hint, "To let Belljar choose, run `belljar config set accelerator auto`.")
	}
	for _, c.Accelerator = range candidates {
		switch {
		case !c.HardwareIsolated && policy.RequireIsolation:
			return c, fault.New(fault.Unavailable, "%s", words(
				"A sandbox would not be hardware-isolated here, and the setting `require_hardware_isolation` refuses that.", c.detail)).
				WithHint("%s", words(c.hint, "To accept emulation, run `belljar config set require_hardware_isolation false`."))
		case !c.NeedsProof:
			return c, nil
		case img == nil:
			c.detail = strings.ToUpper(c.Name) + " cannot be tried until the desktop image is built."
			c.hint = "Run `belljar image build`, then ask again."
			continue
		}
		works, err := l.proved(ctx, b, status, c.Name, img, progress)
		if err != nil || works {
			return choice{Accelerator: c.Accelerator}, err
		}
		c.detail = strings.ToUpper(c.Name) + " is there, but a trial boot with it failed."
		c.hint = "That is usual inside another virtual machine. It is tried again after a day, or once " + proofFile + " is deleted from the image store."
	}
	return c, fault.New(fault.Unavailable, "%s", words("There is no way to run a sandbox here.", c.detail)).WithHint("%s", c.hint)
}

// Doctor says how each runtime would run a sandbox now.
func (l *Launcher) Doctor(ctx context.Context, policy Policy) []client.Runtime {
	runtimes := make([]client.Runtime, 0, len(l.opts.Backends))
	reasons := l.explainAuto(ctx)
	for _, b := range l.opts.Backends {
		r := l.examine(ctx, b, policy)
		if r.Available {
			r.Auto = reasons[r.Name]
		}
		runtimes = append(runtimes, r)
	}
	return runtimes
}

func (l *Launcher) examine(ctx context.Context, b hypervisor.Backend, policy Policy) client.Runtime {
	status := b.Probe(ctx)
	if len(status.Accelerators) == 0 {
		return client.Runtime{Name: b.Name(), Detail: status.Detail, Hint: status.Hint}
	}
	img, _ := l.opts.Images.Find(string(hypervisor.Linux)) // An unreadable store is reported by a create.
	var c choice
	_, err := l.agentPath()
	if status.Supplies != "" {
		_, err = installed(WindowsAgent)
	}
	if err == nil {
		c, err = l.choose(ctx, b, status, img, policy, nil)
	}
	if err != nil {
		failure := fault.From(err)
		return client.Runtime{Name: b.Name(), Detail: failure.Detail, Hint: failure.Hint}
	}
	r := client.Runtime{Name: b.Name(), Available: true, Accelerator: c.Name, HardwareIsolated: c.HardwareIsolated}
	r.Detail = "Sandboxes are hardware-isolated."
	if !c.HardwareIsolated {
		r.Detail, r.Hint = words(c.detail, notIsolated), c.hint
	}
	return r
}

func words(first, second string) string { return strings.TrimSpace(first + " " + second) }
