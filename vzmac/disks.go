//go:build unix

package vzmac

import (
	"context"
	"os"
	"path/filepath"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

const scratchFile = "scratch.img"

// Scratch makes or grows a Linux guest's sparse raw disk.
func (*Backend) Scratch(_ context.Context, dir string, bytes int64) (string, error) {
	const mib = 1 << 20
	path := filepath.Join(dir, scratchFile)
	return path, disk.EnsureRaw(path, (bytes+mib-1)/mib*mib)
}

// CopyDisk clones a machine's disk, or its bundle, but never its identity.
func (*Backend) CopyDisk(ctx context.Context, dir, to string) error {
	if hasBundle(dir) {
		return cloneBundle(ctx, dir, to)
	}
	return cloneFiles(ctx, dir, to, scratchFile)
}

// BranchDisk is a copy too, as a clone needs nothing of its source.
func (b *Backend) BranchDisk(ctx context.Context, from, dir string) error {
	return b.CopyDisk(ctx, from, dir)
}

func hasBundle(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, hypervisor.MacDisk))
	return err == nil
}

// cloneBundle does the disk last, so that a folder with a disk has it all.
func cloneBundle(ctx context.Context, from, to string) error {
	return cloneFiles(ctx, from, to, hypervisor.MacHardwareModel, hypervisor.MacAuxiliaryStorage, hypervisor.MacDisk)
}

// cloneFiles gives each file its name only once it is whole.
func cloneFiles(ctx context.Context, from, to string, names ...string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, name := range names {
		partial := filepath.Join(to, name+".partial")
		_ = os.Remove(partial)
		if err := disk.Clone(ctx, filepath.Join(from, name), partial); err != nil {
			return err
		}
		if err := os.Rename(partial, filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
