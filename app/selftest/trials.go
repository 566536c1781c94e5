package selftest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/hypervisor"
)

// The cases that a Windows host adds to the conformance suite.
const (
	sharesCase      = "runs two machines on one root disk"
	diesCase        = "ends a machine with its process"
	importedCase    = "boots an imported disk"
	acceleratorCase = "boots with "
)

// trials runs those cases on a back end that boots images.
func (t tester) trials(ctx context.Context, b hypervisor.Backend, plan machine.Plan) (cases []Case) {
	try := func(name string, trial func(context.Context) error) {
		cases = append(cases, t.try(ctx, b.Name(), name, func(ctx context.Context) (string, error) { return "", trial(ctx) }))
	}
	status := b.Probe(ctx)
	try(sharesCase, func(ctx context.Context) error { return t.shareRoot(ctx, plan) })
	try(diesCase, func(ctx context.Context) error { return t.killHolder(ctx, b) })
	if slices.Contains(status.Guests, hypervisor.Windows) {
		try(importedCase, func(ctx context.Context) error { return t.bootImported(ctx, b) })
	}
	for _, a := range status.Accelerators {
		if a.NeedsProof {
			try(acceleratorCase+a.Name, func(ctx context.Context) error {
				request := machine.PlanRequest{Runtime: b.Name(), Image: plan.Image.Name, Policy: machine.Policy{Accelerator: a.Name}}
				_, err := t.launcher.Plan(ctx, request, nil)
				return err
			})
		}
	}
	return cases
}

func small(plan machine.Plan, dir string) machine.Config {
	return machine.Config{
		Plan: plan, ID: filepath.Base(dir), Dir: dir, CPUs: 2, MemoryMB: 1024, DiskGB: 1, Disposable: true,
		Screen: client.Screen{Width: 1024, Height: 768}, BootTimeout: trialTimeout,
	}
}

func (t tester) shareRoot(ctx context.Context, plan machine.Plan) error {
	var machines []*machine.Machine
	for _, name := range []string{"-first", "-second"} {
		m, err := t.launcher.Boot(ctx, small(plan, filepath.Join(t.dir, plan.Runtime+name)), nil)
		if err != nil {
			return err
		}
		defer m.Kill()
		machines = append(machines, m)
	}
	return machines[0].Guest().Ping(ctx)
}

func (t tester) bootImported(ctx context.Context, b hypervisor.Backend) error {
	images, _ := t.Images.List()
	at := slices.IndexFunc(images, (*image.Image).IsImported)
	if at < 0 {
		return untried("no disk has been imported")
	}
	plan, err := t.launcher.Plan(ctx, machine.PlanRequest{Runtime: b.Name(), Image: images[at].Name}, nil)
	if err != nil {
		return err
	}
	config := small(plan, filepath.Join(t.dir, "imported"))
	config.MemoryMB = 4096
	m, err := t.launcher.Boot(ctx, config, nil)
	if err != nil {
		return err
	}
	defer m.Kill()
	if width, height := m.Screen().Size(); width != config.Screen.Width || height != config.Screen.Height {
		return fmt.Errorf("its screen is %d by %d, not %+v", width, height, config.Screen)
	}
	return nil
}

// holding is what Hold prints once its machine runs.
const holding = "holding\n"

// Hold boots a machine in dir, and keeps it until stdin ends.
func Hold(ctx context.Context, o Options, dir string, stdin io.Reader, stdout io.Writer) error {
	launcher := machine.NewLauncher(machine.Options{Backends: o.Backends, Images: o.Images, Owner: filepath.Dir(dir)})
	plan, err := launcher.Plan(ctx, machine.PlanRequest{Runtime: o.Runtime, Image: string(hypervisor.Linux), Policy: o.Policy}, nil)
	if err != nil {
		return err
	}
	m, err := launcher.Boot(ctx, small(plan, dir), nil)
	if err != nil {
		return err
	}
	defer m.Kill()
	if _, err = io.WriteString(stdout, holding); err == nil {
		_, err = io.Copy(io.Discard, stdin)
	}
	return err
}

// killHolder kills a process that runs Hold. Windows deletes no disk that a
// machine still has open.
func (t tester) killHolder(ctx context.Context, b hypervisor.Backend) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir := filepath.Join(t.dir, b.Name()+"-held")
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, self, "selftest", "--runtime", b.Name(), "--hold", dir)
	cmd.Stderr = &complaint
	_, inErr := cmd.StdinPipe()
	output, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.Reap(context.WithoutCancel(ctx), t.dir)) }()
	line, _ := bufio.NewReader(output).ReadString('\n')
	_, _ = cmd.Process.Kill(), cmd.Wait()
	if line != holding {
		return fmt.Errorf("the machine did not boot: %s", &complaint)
	}
	scratch, err := b.Scratch(ctx, filepath.Join(t.dir, b.Name()), 1<<30)
	if err != nil {
		return err
	}
	for range 10 {
		if err = home.RemoveAll(filepath.Join(dir, filepath.Base(scratch))); err == nil {
			break
		}
	}
	return err
}
