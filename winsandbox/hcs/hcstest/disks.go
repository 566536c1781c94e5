package hcstest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"belljar/winsandbox/hcs"
)

const (
	errNoFile     = hcs.HRESULT(0x80070002)
	errFileExists = hcs.HRESULT(0x80070050)
	errNoHandler  = hcs.HRESULT(0xC03A0014)
	// QEMU has no differencing VHDX, so here a child is this text and its parent's path.
	childMark = "child of "
)

// QemuImg runs qemu-img, which writes disks here in the place of virtdisk.dll.
func QemuImg(args ...string) error {
	if out, err := exec.Command("qemu-img", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("qemu-img %q: %w: %s", args, err, out)
	}
	return nil
}

const vhdxOptions = "block_size=1M,log_size=1M"

// CreateDisk implements hcs.Host.
func (h *Host) CreateDisk(path string, bytes int64) error {
	if err := errors.Join(h.before("CreateDisk"), canCreate(path)); err != nil {
		return err
	}
	return QemuImg("create", "-f", "vhdx", "-o", vhdxOptions, path, strconv.FormatInt(bytes, 10))
}

// CreateChildDisk implements hcs.Host.
func (h *Host) CreateChildDisk(path, parent string) error {
	if err := errors.Join(h.before("CreateChildDisk"), canCreate(path)); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(childMark+parent), 0o600)
}

func canCreate(path string) error {
	if _, err := os.Stat(path); err == nil {
		return errFileExists
	}
	if filepath.Ext(path) != ".vhdx" {
		return errNoHandler
	}
	return nil
}

// GrowDisk implements hcs.Host. qemu-img cannot resize a VHDX, and refuses to shrink.
func (h *Host) GrowDisk(path string, bytes int64) error {
	if err := h.before("GrowDisk"); err != nil {
		return err
	}
	raw := path + ".raw"
	defer os.Remove(raw)
	for _, step := range [][]string{
		{"convert", "-f", "vhdx", "-O", "raw", path, raw},
		{"resize", "-f", "raw", raw, strconv.FormatInt(bytes, 10)},
		{"convert", "-f", "raw", "-O", "vhdx", "-o", vhdxOptions, raw, path},
	} {
		if err := QemuImg(step...); err != nil {
			return err
		}
	}
	return nil
}

// checkFiles opens what a document names, as the machine's own account. It needs h.mu.
func (h *Host) checkFiles(s *system) error {
	machine := s.document.VirtualMachine
	direct, entry := machine.Chipset.LinuxKernelDirect, machine.Chipset.Uefi.BootThis
	paths := []string{direct.KernelFilePath, direct.InitRdPath}
	if entry.DeviceType == "VmbFs" {
		paths = append(paths, entry.VmbFsRootPath, filepath.Join(entry.VmbFsRootPath, strings.TrimPrefix(entry.DevicePath, `\`)))
	}
	if _, found := machine.Devices.Scsi[entry.DevicePath]; entry.DeviceType == "ScsiDrive" && !found {
		return h.breach("there is no controller %q to boot from", entry.DevicePath)
	}
	for _, controller := range machine.Devices.Scsi {
		for _, disk := range controller.Attachments {
			if format := filepath.Ext(disk.Path); format != ".vhd" && format != ".vhdx" {
				return errNoHandler
			}
			paths = append(paths, disk.Path, parentOf(disk.Path))
		}
	}
	for _, path := range paths {
		switch _, err := os.Stat(path); {
		case path == "":
		case err != nil || !filepath.IsAbs(path):
			return errNoFile
		case !h.grants[grant{s.id, path}]:
			return hcs.ErrAccessDenied
		}
	}
	return nil
}

func parentOf(path string) string {
	if info, err := os.Stat(path); err != nil || info.Size() > 4096 {
		return ""
	}
	data, _ := os.ReadFile(path)
	if parent, ok := strings.CutPrefix(string(data), childMark); ok {
		return parent
	}
	return ""
}
