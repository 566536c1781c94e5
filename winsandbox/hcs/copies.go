package hcs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

var _ hypervisor.DiskCopier = (*Backend)(nil)

// CopyDisk copies the machine's VHDX. That of a Windows guest still names its
// image as its parent.
func (*Backend) CopyDisk(ctx context.Context, dir, to string) error { return copyDisk(ctx, dir, to) }

// BranchDisk makes a whole copy too: a child would tie the machine to from.
func (*Backend) BranchDisk(ctx context.Context, from, dir string) error {
	return copyDisk(ctx, from, dir)
}

// copyDisk leaves no half of a disk, and no sparse one, which Hyper-V refuses.
func copyDisk(ctx context.Context, from, to string) error {
	name := childDisk
	if _, err := os.Stat(filepath.Join(from, name)); errors.Is(err, fs.ErrNotExist) {
		name = scratchDisk
	}
	part := filepath.Join(to, unfinished)
	defer func() { _ = os.Remove(part) }()
	if err := disk.Copy(ctx, part, filepath.Join(from, name), nil); err != nil {
		return err
	}
	return os.Rename(part, filepath.Join(to, name))
}
