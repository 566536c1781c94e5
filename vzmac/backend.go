//go:build unix

// Package vzmac runs machines with Apple's Virtualization framework, each in a
// helper process of its own. It has no cgo, and runs wherever a Host is given.
package vzmac

import (
	"context"
	"slices"

	"belljar/hypervisor"
)

// name is that of the runtime, and of its one accelerator.
const name = "vz"

// Backend is the "vz" runtime.
type Backend struct {
	host Host
	// macs holds a token for each macOS guest or installation.
	macs chan struct{}
}

var _ interface {
	hypervisor.Backend
	hypervisor.DiskCopier
	hypervisor.Examiner
	hypervisor.MacInstaller
} = (*Backend)(nil)

// New returns the back end for a Mac.
func New(host Host) *Backend {
	return &Backend{host: host, macs: make(chan struct{}, hypervisor.MaxMacs)}
}

// Name returns "vz".
func (*Backend) Name() string { return name }

// Probe gives the first need that this Mac does not meet, or else the accelerator.
func (b *Backend) Probe(ctx context.Context) hypervisor.Status {
	facts := b.host.Facts(ctx)
	status := hypervisor.Status{Guests: []hypervisor.OS{hypervisor.Linux}, Version: "macOS " + facts.Version + " (" + facts.Build + ") on " + facts.Chip}
	if facts.Arch == appleSilicon {
		status.Guests = append(status.Guests, hypervisor.MacOS)
	}
	if unmet := facts.unmet(); unmet != nil {
		status.Detail, status.Hint, status.Cause = unmet.Detail, unmet.Hint, unmet.Cause
		return status
	}
	status.Accelerators = []hypervisor.Accelerator{{Name: name, HardwareIsolated: true}}
	return status
}

// Examine checks the OS's version, the chip, the helper's entitlement and free space.
func (b *Backend) Examine(ctx context.Context, dir string) []hypervisor.Check {
	facts := b.host.Facts(ctx)
	return slices.Concat(facts.checks(), []hypervisor.Check{facts.checkSpace(b.host.FreeBytes(dir))})
}

// admitMac takes one of the places for macOS guests. Those of other apps show
// only when the framework refuses.
func (b *Backend) admitMac() (leave func(), err error) {
	select {
	case b.macs <- struct{}{}:
		return func() { <-b.macs }, nil
	default:
		return nil, errTooManyMacs
	}
}
