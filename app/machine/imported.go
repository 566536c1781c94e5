package machine

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"belljar/app/fault"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

// prepareImported describes a machine that boots from its image's own disk. The
// back end keeps the changes to that disk.
func (l *Launcher) prepareImported(c Config, secret []byte) (hypervisor.Spec, error) {
	boot, bootErr := json.Marshal(wire.Boot{Secret: secret})
	dir, dirErr := filepath.Abs(c.Dir)
	root, rootErr := filepath.Abs(c.Image.Disk())
	if err := errors.Join(bootErr, dirErr, rootErr); err != nil {
		return hypervisor.Spec{}, err
	}
	return hypervisor.Spec{
		ID: c.ID, Owner: l.opts.Owner, Dir: dir, OS: hypervisor.OS(c.Image.OS), Accelerator: c.Accelerator,
		CPUs: c.CPUs, MemoryMB: c.MemoryMB, ScreenWidth: c.Screen.Width, ScreenHeight: c.Screen.Height,
		Root: root, Window: c.Window, Disposable: c.Disposable, Agent: &hypervisor.Agent{Boot: boot},
	}, os.MkdirAll(dir, 0o700)
}

// InOwnWords prefers a back end's own account of a failure.
func InOwnWords(err error) error {
	failure, ok := errors.AsType[*hypervisor.Failure](err)
	if !ok {
		return err
	}
	code := fault.Unavailable
	if failure.Busy {
		code = fault.NoCapacity
	}
	return fault.New(code, "%s", failure.Detail).WithHint("%s", failure.Hint).WithCause(failure.Cause)
}
