// Package hypervisor is the contract between Belljar and the programs that run
// virtual machines. A back end starts a machine with no network adapter and no
// host mount, and hands back one byte stream to it. Everything else is built
// on that stream, and is the same on every host.
package hypervisor

import (
	"context"
	"io"
	"strconv"
)

// Backend runs machines with one kind of hypervisor.
type Backend interface {
	// Name is the runtime's name in the API, such as "qemu".
	Name() string
	// Probe reports what this host can run. It starts no machine.
	Probe(ctx context.Context) Status
	// Scratch makes the machine's writable disk in dir, or grows the one that
	// is there, and returns its path. It never shrinks or erases a disk. The
	// path is empty if the back end keeps the disk itself.
	Scratch(ctx context.Context, dir string, bytes int64) (string, error)
	// Start powers a machine on. ctx bounds the call, not the machine. The
	// machine ends when this process does, where the OS can see to that.
	Start(ctx context.Context, spec Spec) (Machine, error)
	// Reap ends any machine that an earlier process with this Spec.Owner left
	// running. The caller must be the only one to use that owner.
	Reap(ctx context.Context, owner string) error
}

// Status is what Probe found.
type Status struct {
	// Accelerators are the ways to run a machine, best first. With none, the
	// back end is unavailable and Detail and Hint say why.
	Accelerators []Accelerator
	// Guests lists the operating systems that it can boot.
	Guests []OS
	// Supplies names the system that the back end brings along, in place of
	// booting an image. It is set even when the back end is unavailable.
	Supplies OS
	// Forks says that its machines are Forkers.
	Forks bool
	// Version changes whenever a proof of an accelerator, or saved memory, stops
	// being valid.
	Version string
	Detail  string
	Hint    string
	// Cause is the system's own error behind Detail, if it gave one.
	Cause error
	// Refused says that the system does not permit this user to use the back end.
	Refused bool
}

// Accelerator is one way in which a back end can run a machine.
type Accelerator struct {
	Name string
	// HardwareIsolated is false for emulation, where only the emulator's own
	// correctness keeps the guest in.
	HardwareIsolated bool
	// NeedsProof marks one that can look usable and still hang a guest. It is
	// used only after a real boot has worked.
	NeedsProof bool
}

// OS names a guest operating system.
type OS string

// The guest operating systems.
const (
	Linux   OS = "linux"
	Windows OS = "windows"
	MacOS   OS = "macos"
)

// Spec describes a machine.
type Spec struct {
	// ID is unique among the machines of Owner.
	ID string
	// Owner is the folder that holds the Dir of each of the caller's machines.
	Owner string
	// Dir is a private folder for the back end's own files. It lasts as long
	// as the scratch disk does.
	Dir         string
	OS          OS
	Accelerator string
	CPUs        int
	MemoryMB    int
	// ScreenWidth and ScreenHeight are for a guest whose display is the back end's.
	ScreenWidth, ScreenHeight int
	// Window, if set, is the title of a window on the host that shows a macOS
	// guest and takes the user's input. Closing it ends the machine as Closed.
	Window string
	// Kernel is set for a guest that is booted directly.
	Kernel *Kernel
	// Agent is set for a system that the back end supplies, which has no disks.
	// For one that boots from Root with an agent of its own, it has only Boot.
	Agent *Agent
	// Root is the base disk, which is never written. For a Linux guest it is
	// a raw ext4 image, for a Windows guest a VHDX, and for a macOS guest the
	// folder of a bundle.
	Root string
	// Extra are up to MaxExtraDisks more raw ext4 images for a Linux guest, which
	// are never written. The guest knows each as ExtraDisk of its index.
	Extra []string
	// Scratch is what Backend.Scratch returned.
	Scratch string
	// Disposable says that Scratch need not survive a crash of the host, so the
	// guest's flushes may be ignored.
	Disposable bool
	// Background lets the host's other work go first, where the back end can.
	Background bool
	// Memory is a folder that Save or Snapshot wrote. The machine goes on from
	// there instead of booting, and the rest of the Spec must describe the same
	// hardware and the disk as it was then. The folder is never written, and
	// may be deleted once Start has returned.
	Memory string
}

// MaxExtraDisks is how many of Spec.Extra every back end has room for.
const MaxExtraDisks = 24

// ExtraDisk is the guest's name for Spec.Extra[i].
func ExtraDisk(i int) string { return "extra" + strconv.Itoa(i) }

// Kernel is a Linux kernel with its initramfs. The back end adds its console
// and "belljar.platform=", which tells the guest where its disks and stream
// are, to the command line.
type Kernel struct {
	// Image is the kernel as the distribution ships it.
	Image string
	// ELF is the same kernel unpacked, for a back end that boots it faster. It
	// may be empty.
	ELF     string
	Initrd  string
	Cmdline string
}

// Agent is what a back end puts into a system that it supplies.
type Agent struct {
	// Program is the path of the guest agent.
	Program string
	// Boot is what the agent must know before there is a stream.
	Boot []byte
}

// Machine is a running virtual machine. Its methods may be called concurrently.
type Machine interface {
	// Dial opens the stream to the guest agent. The caller closes one stream
	// before it dials the next. A stream may start with stale bytes, and may
	// open before the guest listens; it has no half-close and no deadlines.
	Dial(ctx context.Context) (io.ReadWriteCloser, error)
	// Wait blocks until the machine has ended and let go of its files.
	Wait() Exit
	// Stop cuts the power and waits as Wait does. It is safe to repeat.
	Stop(ctx context.Context) error
}

// Pauser is a Machine whose processors can be halted, its memory staying put.
type Pauser interface {
	Pause(ctx context.Context) error
	Resume(ctx context.Context) error
}

// Cause is why a machine ended.
type Cause int

// The causes of an Exit.
const (
	// Crashed means that the hypervisor failed or was killed.
	Crashed Cause = iota
	// Stopped means that Stop was called.
	Stopped
	// PoweredOff means that the guest shut down, rebooted or panicked.
	PoweredOff
	// HostDiskFull means that the scratch disk could not be written.
	HostDiskFull
	// Closed means that the user closed the machine's own window.
	Closed
	// Misbehaved means that the back end ended a guest which abused its stream.
	Misbehaved
)

// Exit describes the end of a machine.
type Exit struct {
	Cause Cause
	// Log is the end of the hypervisor's messages and the guest's console. It
	// is hostile text, and may hold host paths.
	Log string
}
