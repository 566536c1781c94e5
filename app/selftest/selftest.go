// Package selftest runs the conformance suite on this computer, and makes a
// report that is safe to pass on.
package selftest

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/hypervisor"
	"belljar/hypervisor/conformance"
	"belljar/hypervisor/winhost"
)

// reportVersion is the version of the report's format.
const reportVersion = 1

// Report is what a self-test found.
type Report struct {
	Version  int       `json:"version"`
	Belljar  string    `json:"belljar"`
	Time     time.Time `json:"time"`
	OS       string    `json:"os"`
	Arch     string    `json:"arch"`
	Passed   bool      `json:"passed"`
	Runtimes []Runtime `json:"runtimes"`
	// Windows is set on a Windows host, and Questions there and on a Mac.
	Windows   *winhost.Facts `json:"windows,omitempty"`
	Questions []Question     `json:"questions,omitempty"`
}

// Runtime is the part of a report about one back end.
type Runtime struct {
	client.Runtime
	Version string `json:"version"`
	// Refused says that the system does not permit this user to use it.
	Refused bool `json:"refused,omitempty"`
	// Checks are what it needs of this computer.
	Checks []hypervisor.Check `json:"checks,omitempty"`
	Cases  []Case             `json:"cases"`
}

// Case is one check.
type Case struct {
	Name    string              `json:"name"`
	Outcome conformance.Outcome `json:"outcome"`
	Detail  string              `json:"detail,omitempty"`
	TookMS  int64               `json:"took_ms"`
	// Screenshot is a PNG of a fresh macOS guest.
	Screenshot []byte `json:"screenshot,omitempty"`
}

// Trials say how hard the open questions about a Mac are tried.
type Trials = conformance.Trials

// Options say what to test.
type Options struct {
	Backends []hypervisor.Backend
	// Runtime is one back end's name, or machine.Auto for all that are available.
	Runtime string
	Policy  machine.Policy
	Images  *image.Store
	// Home is Belljar's own folder, which holds the test's disks meanwhile.
	Home string
	// Windows, if set, adds the open questions about that host.
	Windows *winhost.Facts
	// Mac, if set, adds the open questions about that host, and these trials of vz.
	Mac *Trials
	// Agent is as in machine.Options.
	Agent string

	Progress func(client.Progress)
	Finished func(runtime string, c Case)
}

// Run tests the back ends. It passes if one could be tested and no case failed.
func Run(ctx context.Context, o Options) (*Report, error) {
	dir, err := os.MkdirTemp(o.Home, "selftest-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = home.RemoveAll(dir) }()
	launcher := machine.NewLauncher(machine.Options{Backends: o.Backends, Images: o.Images, Owner: dir, Agent: o.Agent})
	if _, err := launcher.Backend(o.Runtime); err != nil {
		return nil, err
	}
	t := tester{o, launcher, dir, NewMask(o.Home, o.Images.Dir())}
	report := &Report{Version: reportVersion, Belljar: client.Version, Time: time.Now().UTC().Truncate(time.Second), OS: runtime.GOOS, Arch: runtime.GOARCH}
	counts := map[conformance.Outcome]int{}
	for i, b := range o.Backends {
		if o.Runtime != machine.Auto && o.Runtime != b.Name() {
			continue
		}
		r := t.test(ctx, i)
		report.Runtimes = append(report.Runtimes, r)
		for _, c := range r.Cases {
			// An accelerator that does not boot is passed over, which is no failure.
			if !strings.HasPrefix(c.Name, acceleratorCase) {
				counts[c.Outcome]++
			}
		}
	}
	if o.Windows != nil {
		report.Windows, report.Questions = o.Windows, t.ask(report.Runtimes)
	}
	if o.Mac != nil {
		report.Questions = askOfMac(report.Runtimes)
	}
	report.Passed = counts[conformance.Passed] > 0 && counts[conformance.Failed] == 0
	return report, ctx.Err()
}

type tester struct {
	Options
	launcher *machine.Launcher
	dir      string
	mask     func(string) string
}

func (t tester) test(ctx context.Context, backend int) Runtime {
	b := t.Backends[backend]
	status := b.Probe(ctx)
	plan, err := t.launcher.Plan(ctx, machine.PlanRequest{Runtime: b.Name(), Image: string(cmp.Or(status.Supplies, hypervisor.Linux)), Policy: t.Policy}, t.Progress)
	r := Runtime{Runtime: t.launcher.Doctor(ctx, t.Policy)[backend], Version: t.mask(status.Version), Refused: status.Refused, Cases: []Case{}}
	if examiner, ok := b.(hypervisor.Examiner); ok {
		r.Checks = examiner.Examine(ctx, t.dir)
	}
	if err != nil {
		failure := fault.From(err)
		r.Available, r.Detail, r.Hint = false, t.mask(failure.Error()), failure.Hint
		if b.Name() == "vz" && t.Mac != nil && len(status.Accelerators) > 0 {
			// A macOS guest does without that image.
			r.Cases = append(t.macTrials(ctx, b), t.try(ctx, b.Name(), "has the Linux image", func(context.Context) (string, error) { return failure.Hint, failure }))
		}
		return r
	}
	subject := conformance.Subject{Backend: b, Spec: func(ctx context.Context, secret []byte, diskGB int) (hypervisor.Spec, error) {
		return t.launcher.Prepare(ctx, b, machine.Config{
			Plan: plan, ID: filepath.Base(t.dir), Dir: filepath.Join(t.dir, b.Name()),
			CPUs: 2, MemoryMB: 1024, DiskGB: diskGB, Screen: client.Screen{Width: 800, Height: 600},
		}, secret)
	}}
	if b.Name() == "vz" {
		subject.Trials = t.Mac
	}
	conformance.Run(ctx, subject, func(result conformance.Result) {
		c := Case{Name: result.Name, Outcome: result.Outcome, Detail: t.mask(result.Detail), TookMS: result.Took.Milliseconds()}
		r.Cases = append(r.Cases, c)
		t.Finished(b.Name(), c)
	})
	booted := slices.ContainsFunc(r.Cases, func(c Case) bool { return c.Name == bootsCase && c.Outcome == conformance.Passed })
	if t.Windows != nil && booted && !plan.Image.IsSupplied() {
		r.Cases = append(r.Cases, t.trials(ctx, b, plan)...)
	}
	if subject.Trials != nil {
		r.Cases = append(r.Cases, t.macTrials(ctx, b)...)
	}
	return r
}
