package qemu

import (
	"context"
	"os"
	"path/filepath"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

// A machine's folder has either a raw disk, or an overlay and the raw base
// below it. A copy is always one raw file, so no chain ever grows.
const (
	rawFile     = "scratch.img"
	overlayFile = "scratch.qcow2"
	baseFile    = "base.img"
	copyFile    = "disk.img"
)

var _ hypervisor.DiskCopier = (*Backend)(nil)

// Scratch makes a sparse raw disk, or grows the disk that is there.
func (*Backend) Scratch(_ context.Context, dir string, bytes int64) (string, error) {
	if branched(dir) {
		path := filepath.Join(dir, overlayFile)
		return path, disk.GrowOverlay(path, bytes)
	}
	path := filepath.Join(dir, rawFile)
	return path, disk.EnsureRaw(path, bytes)
}

func branched(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, overlayFile))
	return err == nil
}

// CopyDisk writes the machine's disk as one raw file.
func (*Backend) CopyDisk(ctx context.Context, dir, to string) error {
	target := filepath.Join(to, copyFile)
	if !branched(dir) {
		return disk.CopySparse(ctx, filepath.Join(dir, rawFile), target)
	}
	if err := disk.CopySparse(ctx, filepath.Join(dir, baseFile), target); err != nil {
		return err
	}
	return disk.ApplyOverlay(ctx, filepath.Join(dir, overlayFile), target)
}

// BranchDisk lays an empty overlay over the copy. A hard link keeps the copy
// for as long as it is needed; on a volume without those, it is copied again.
func (*Backend) BranchDisk(ctx context.Context, from, dir string) error {
	source, base := filepath.Join(from, copyFile), filepath.Join(dir, baseFile)
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if os.Link(source, base) != nil {
		return disk.CopySparse(ctx, source, filepath.Join(dir, rawFile))
	}
	return disk.CreateOverlay(filepath.Join(dir, overlayFile), info.Size())
}
