// Package qemu runs machines with QEMU, one process each.
package qemu

import (
	"context"
	"runtime"

	"belljar/hypervisor"
)

// The accelerators.
const (
	kvm  = "kvm"
	hvf  = "hvf"
	whpx = "whpx"
	// whpxUserspace leaves interrupts to QEMU, for the computers on which whpx hangs.
	whpxUserspace = "whpx-userspace"
	tcg           = "tcg"
)

// Backend is the "qemu" runtime.
type Backend struct {
	arch    string
	version versionCache
}

var _ hypervisor.Backend = (*Backend)(nil)

// New returns the back end for guests of this computer's own architecture.
func New() *Backend { return NewFor(runtime.GOARCH) }

// NewFor returns the back end for guests of a GOARCH. Any but this computer's own is emulated.
func NewFor(arch string) *Backend { return &Backend{arch: arch} }

// Name returns "qemu".
func (*Backend) Name() string { return "qemu" }

// Probe looks for QEMU and for an accelerator.
func (b *Backend) Probe(ctx context.Context) hypervisor.Status {
	board, known := boards[b.arch]
	if !known || !supported {
		return hypervisor.Status{
			Detail: "Belljar cannot run QEMU on this kind of computer.",
			Hint:   "Use Linux, macOS or Windows on an x86-64 or ARM64 processor.",
		}
	}
	title, err := b.version.of(ctx, locate(board))
	if err != nil {
		return hypervisor.Status{
			Guests: []hypervisor.OS{hypervisor.Linux},
			Detail: "QEMU (" + board.program + ") is not installed, or does not run.",
			Hint:   installHint(board),
		}
	}
	status := hypervisor.Status{Guests: []hypervisor.OS{hypervisor.Linux}, Version: title, Forks: canSave}
	if b.arch == runtime.GOARCH {
		probeHardware(&status)
	}
	status.Accelerators = append(status.Accelerators, hypervisor.Accelerator{Name: tcg})
	return status
}

// Reap has nothing to end: each QEMU is killed when its parent dies.
func (*Backend) Reap(context.Context, string) error { return nil }
