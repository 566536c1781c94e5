package helper

import (
	"context"
	"io"
	"os"

	"belljar/hypervisor"
	"belljar/vzmac/description"
)

// Framework is all that the helper asks of Virtualization.framework. Its errors,
// and those of its machines, are a *protocol.Error where there is a code to give.
// No call has a time limit.
type Framework interface {
	Limits() description.Limits
	// NewIdentity makes an identifier for the machine.
	NewIdentity(description.Machine) ([]byte, error)
	// NewMachine puts a machine together and validates it, but does not start it.
	NewMachine(d description.Machine, identity []byte, console *os.File) (Machine, error)
}

// State is what a machine is doing.
type State int

// The states.
const (
	// Active is running, or on the way from one state to another.
	Active State = iota
	Paused
	Stopped
	Failed
)

// Machine is one of the framework's virtual machines.
type Machine interface {
	Start() error
	Pause() error
	Resume() error
	// Stop cuts the power.
	Stop() error
	State() State
	// AwaitChange blocks until the state has changed since it last returned.
	AwaitChange()
	// Connect may never return while the guest does not listen.
	Connect(port uint32) (io.ReadWriteCloser, error)
	// Show runs a window, on the main thread, until it is closed or the machine stops.
	Show(title string, width, height int) error
}

// Saver is a Machine on Apple silicon.
type Saver interface {
	// CheckSaving fails if the machine has a device that cannot be saved.
	CheckSaving() error
	// Save writes a paused machine to a new file.
	Save(path string) error
	// Restore takes the place of Start, and leaves the machine paused.
	Restore(path string) error
}

// Installer is a Framework on Apple silicon.
type Installer interface {
	LatestRestoreImage() (url string, err error)
	// LoadRestoreImage fails if this Mac supports none of the image's models.
	LoadRestoreImage(ipsw string) (image hypervisor.RestoreImage, hardwareModel []byte, err error)
	// CreateAuxiliaryStorage overwrites any file at path.
	CreateAuxiliaryStorage(path string, hardwareModel []byte) error
	// Install installs onto a machine that has not been started. After ctx has
	// ended, it returns once the installer has given up.
	Install(ctx context.Context, m Machine, ipsw string, progress func(float64)) error
}
