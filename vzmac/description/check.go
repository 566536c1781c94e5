package description

import (
	"errors"
	"fmt"
	"io"
	"os"

	"belljar/hypervisor"
)

const (
	sectorBytes = 512
	// arm64Magic marks a kernel that is not compressed.
	arm64Magic, arm64MagicAt = "ARM\x64", 0x38
)

// Check refuses the files that would hang a machine or crash the framework,
// which does not look at them first.
func (m Machine) Check(arch string) error {
	var errs []error
	for _, disk := range m.Disks {
		errs = append(errs, holdsWhole(disk.Path, sectorBytes))
	}
	if m.Mac != nil {
		errs = append(errs, holdsWhole(m.Mac.HardwareModel, 1), holdsWhole(m.Mac.AuxiliaryStorage, 1))
	}
	if m.Linux != nil {
		errs = append(errs, holdsWhole(m.Linux.Kernel, 1), holdsWhole(m.Linux.Initrd, 1))
	}
	if err := errors.Join(errs...); err != nil {
		return &hypervisor.Failure{
			Detail: "A file of the sandbox or of its image is missing or damaged.", Hint: "Get the image again, and make a new sandbox.", Cause: err,
		}
	}
	if m.Linux == nil || arch != "arm64" {
		return nil
	}
	if err := isPlainKernel(m.Linux.Kernel); err != nil {
		return &hypervisor.Failure{
			Detail: "The image's kernel is compressed, or is not for Apple silicon.", Hint: "Use an image that was built for arm64 from Belljar's recipe.", Cause: err,
		}
	}
	return nil
}

// holdsWhole checks that a file has some units of that size, and no part of one.
func holdsWhole(path string, unit int64) error {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() == 0 || info.Size()%unit != 0) {
		return fmt.Errorf("%s is no file of a usable size: %v, %d bytes", path, info.Mode(), info.Size())
	}
	return err
}

func isPlainKernel(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	magic, err := io.ReadAll(io.NewSectionReader(f, arm64MagicAt, int64(len(arm64Magic))))
	if err == nil && string(magic) != arm64Magic {
		return fmt.Errorf("%s has %q in place of an arm64 Image's mark", path, magic)
	}
	return err
}
