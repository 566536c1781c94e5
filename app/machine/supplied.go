package machine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"belljar/app/fault"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

// WindowsAgent is the file name of the program that runs inside Windows guests.
const WindowsAgent = "belljar-guest-windows-" + runtime.GOARCH + ".exe"

// suits reports whether a back end is of the kind that runs an image. The image
// "windows" is the system that a back end supplies, and that one runs no other.
func suits(status hypervisor.Status, imageName string) bool {
	if status.Supplies != "" {
		return imageName == string(status.Supplies)
	}
	return imageName != string(hypervisor.Windows)
}

func (l *Launcher) prepareSupplied(c Config, secret []byte) (hypervisor.Spec, error) {
	spec := hypervisor.Spec{
		ID: c.ID, Owner: l.opts.Owner, OS: hypervisor.OS(c.Image.OS), Accelerator: c.Accelerator,
		CPUs: c.CPUs, MemoryMB: c.MemoryMB, Disposable: true, Agent: &hypervisor.Agent{},
	}
	var err error
	if spec.Agent.Program, err = installed(WindowsAgent); err != nil {
		return spec, err
	}
	if spec.Agent.Boot, err = json.Marshal(wire.Boot{Secret: secret}); err != nil {
		return spec, err
	}
	if spec.Dir, err = filepath.Abs(c.Dir); err != nil {
		return spec, err
	}
	return spec, os.MkdirAll(spec.Dir, 0o700)
}

// confirmNoAdapter is for a machine that the OS puts together, which may pass
// over a part of its configuration. No program but the agent has run yet.
var confirmNoAdapter = step{"Checking that there is no network", 50, func(ctx context.Context, m *Machine) error {
	names, err := m.link.Adapters(ctx)
	if err != nil || len(names) == 0 {
		return err
	}
	return fault.New(fault.GuestFailed, "The sandbox has a network adapter although Belljar asked for none, so it was stopped.").
		WithHint("Update Windows, or use the linux image.").WithCause(fmt.Errorf("adapters %.200q", names))
}}
