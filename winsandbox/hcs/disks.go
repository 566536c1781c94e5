package hcs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
	"belljar/hypervisor/winhost"
)

// The files in a machine's folder. Windows tells a disk's format by its name.
const (
	scratchDisk = "scratch.vhdx"
	childDisk   = "child.vhdx"
	unfinished  = "new.vhdx"
	bootFolder  = "boot"
	bootKernel  = "vmlinuz"
	bootInitrd  = "initrd.img"
)

// Scratch makes or grows a VHDX.
func (b *Backend) Scratch(_ context.Context, dir string, bytes int64) (string, error) {
	path := filepath.Join(dir, scratchDisk)
	if err := ensure(path, func(path string) error { return b.host.CreateDisk(path, bytes) }); err != nil {
		return "", explain(err)
	}
	existing, err := disk.ReadVHDX(path)
	if err == nil && existing.Bytes < bytes {
		err = b.host.GrowDisk(winhost.LongPath(path), bytes)
	}
	if err != nil {
		return "", explain(failed("growing "+path, err, ""))
	}
	return path, nil
}

// ensure makes a disk that is missing, so that a crash leaves no half of one.
func ensure(path string, create func(path string) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	part := filepath.Join(filepath.Dir(path), unfinished)
	_ = os.Remove(part)
	defer func() { _ = os.Remove(part) }()
	if err := create(winhost.LongPath(part)); err != nil {
		return failed("making "+path, err, "")
	}
	return os.Rename(part, path)
}

// layOut gives a blueprint its disks and files.
func (b *Backend) layOut(ctx context.Context, p *blueprint) error {
	switch {
	case p.OS == hypervisor.Linux && p.Kernel != nil:
		return b.layOutLinux(ctx, p)
	case p.OS == hypervisor.Windows && p.Kernel == nil && p.Root != "" && p.Agent != nil:
		child := filepath.Join(p.Dir, childDisk)
		p.disks, p.files = []attachment{{path: child}}, []string{child, p.Root}
		return ensure(child, func(path string) error { return b.host.CreateChildDisk(path, winhost.LongPath(p.Root)) })
	}
	return failed("hcs boots a Linux kernel or a Windows disk", errors.ErrUnsupported, "")
}

func (b *Backend) layOutLinux(ctx context.Context, p *blueprint) error {
	for _, raw := range append([]string{p.Root}, p.Extra...) {
		path, err := disk.EnsureVHD(ctx, raw)
		if err != nil {
			return &hypervisor.Failure{
				Detail: "The image could not be copied into Hyper-V's format.",
				Hint:   "Check that the image store is yours, and that its disk has 2 GB free.", Cause: err,
			}
		}
		p.disks = append(p.disks, attachment{path: path, readOnly: true})
	}
	p.disks = slices.Insert(p.disks, 1, attachment{path: p.Scratch})
	for _, d := range p.disks {
		if !slices.Contains(p.files, d.path) {
			p.files = append(p.files, d.path)
		}
	}
	if b.arch == "amd64" {
		p.files = append(p.files, p.Kernel.Image, p.Kernel.Initrd)
		return nil
	}
	// The firmware reads the kernel from a folder, which holds nothing else.
	p.bootFolder = filepath.Join(p.Dir, bootFolder)
	kernel, initrd := filepath.Join(p.bootFolder, bootKernel), filepath.Join(p.bootFolder, bootInitrd)
	p.files = append(p.files, p.bootFolder, kernel, initrd)
	return errors.Join(os.MkdirAll(p.bootFolder, 0o700), disk.Copy(ctx, kernel, p.Kernel.Image, nil), disk.Copy(ctx, initrd, p.Kernel.Initrd, nil))
}
