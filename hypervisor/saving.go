package hypervisor

import (
	"context"
	"errors"
	"time"
)

// ErrNotRestored is what Start wraps when it cannot use Spec.Memory. The disk
// is untouched, so the machine can still boot from it.
var ErrNotRestored = errors.New("the saved memory cannot be restored")

// ErrRestoreLater is in the Cause of a Failure that kept Start from restoring
// for the moment, such as a locked Mac. The guest has not run, so Spec.Memory
// is still good.
var ErrRestoreLater = errors.New("the saved memory cannot be restored now")

// Saver is a Machine whose memory can be put on disk.
type Saver interface {
	// Save halts the machine and writes its memory and devices into the empty
	// folder to. They are good for this machine alone, until its disk next
	// changes. Whatever the outcome, the machine is left paused and whole.
	Save(ctx context.Context, to string) error
}

// Forker is a Machine that can be copied into any number of others.
type Forker interface {
	// Snapshot writes the memory, the devices and the disk, all as of one
	// instant, into the empty folder to, which then serves as Spec.Memory and
	// as the source of BranchDisk. Whatever the outcome, the machine goes on as
	// it was, running or paused. The result is how long it was halted for.
	Snapshot(ctx context.Context, to string) (time.Duration, error)
}

// Meter is a Machine that can tell what it costs.
type Meter interface {
	// PrivateBytes is the host's memory that this machine alone uses.
	PrivateBytes() (int64, error)
}

// DiskCopier is a Backend that can copy what a machine has written.
type DiskCopier interface {
	// CopyDisk writes the disk of the stopped or paused machine whose folder is
	// dir into the folder to, which needs nothing of dir afterwards.
	CopyDisk(ctx context.Context, dir, to string) error
	// BranchDisk gives the folder dir, which has no disk, one that starts as the
	// copy in from. It never writes to from, and outlives it. The folder dir may
	// be renamed before Scratch is called on it.
	BranchDisk(ctx context.Context, from, dir string) error
}
