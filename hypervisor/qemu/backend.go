// Package qemu runs machines with QEMU, one process each.
package qemu

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

// The accelerators.
const (
	kvm  = "kvm"
	whpx = "whpx"
	// whpxUserspace leaves interrupts to QEMU, for the computers on which whpx hangs.
	whpxUserspace = "whpx-userspace"
	tcg           = "tcg"
)

// Backend is the "qemu" runtime.
type Backend struct{ arch string }

var _ hypervisor.Backend = (*Backend)(nil)

// New returns the back end for guests of this computer's own architecture.
func New() *Backend { return &Backend{arch: runtime.GOARCH} }

// Name returns "qemu".
func (*Backend) Name() string { return "qemu" }

// Probe looks for QEMU and for an accelerator.
func (b *Backend) Probe(ctx context.Context) hypervisor.Status {
	board, known := boards[b.arch]
	if !known || !supported {
		return hypervisor.Status{
			Detail: "Belljar cannot run QEMU on this kind of computer.",
			Hint:   "Use Linux or Windows on an x86-64 or ARM64 processor.",
		}
	}
	version, err := exec.CommandContext(ctx, locate(board), "--version").Output()
	if err != nil {
		return hypervisor.Status{
			Guests: []hypervisor.OS{hypervisor.Linux},
			Detail: "QEMU (" + board.program + ") is not installed, or does not run.",
			Hint:   installHint(board),
		}
	}
	title, _, _ := strings.Cut(string(version), "\n")
	status := hypervisor.Status{Guests: []hypervisor.OS{hypervisor.Linux}, Version: title}
	probeHardware(&status)
	status.Accelerators = append(status.Accelerators, hypervisor.Accelerator{Name: tcg})
	return status
}

// Scratch makes or grows a sparse raw disk.
func (*Backend) Scratch(_ context.Context, dir string, bytes int64) (string, error) {
	path := filepath.Join(dir, "scratch.img")
	return path, disk.EnsureRaw(path, bytes)
}

// Reap has nothing to end: the OS kills each QEMU when its parent dies.
func (*Backend) Reap(context.Context, string) error { return nil }
