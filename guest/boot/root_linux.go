package boot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

const (
	noPrivilege = unix.MS_NOSUID | unix.MS_NODEV
	inert       = noPrivilege | unix.MS_NOEXEC
)

// mount is one call of mount(2), whose target is made if it is missing.
type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

var kernelMounts = []mount{
	{"dev", "/dev", "devtmpfs", unix.MS_NOSUID, ""},
	{"proc", "/proc", "proc", inert, ""},
	{"sys", "/sys", "sysfs", inert, ""},
}

func mountAll(mounts []mount) error {
	for _, m := range mounts {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mounting %s: %w", m.target, err)
		}
	}
	return nil
}

// switchRoot lays the scratch disk over the root disk, and moves into that.
func switchRoot(platformName string, told wire.Boot) error {
	platform, err := findPlatform(platformName)
	if err != nil {
		return err
	}
	root, rootErr := platform.Disk("root")
	scratch, scratchErr := platform.Disk("scratch")
	if err := errors.Join(rootErr, scratchErr); err != nil {
		return err
	}
	if err := mountAll([]mount{{root, "/lower", "ext4", unix.MS_RDONLY | noPrivilege, ""}}); err != nil {
		return err
	}
	if err := mountScratch(scratch, told.Image.Headless); err != nil {
		return err
	}
	lower, err := platform.MountLayers("/lower", told.Layers)
	if err != nil {
		return err
	}
	// Without xino, files can share an inode number, by which the kernel's audit knows them.
	mounts := []mount{{"overlay", "/new", "overlay", noPrivilege | unix.MS_NOATIME,
		"lowerdir=" + lower + ",upperdir=/scratch/upper,workdir=/scratch/work,redirect_dir=on,xino=on"}}
	if err := errors.Join(mountAll(mounts), clearMountPoints("/new")); err != nil {
		return err
	}
	mounts = nil
	for _, m := range kernelMounts {
		mounts = append(mounts, mount{m.target, "/new" + m.target, "", unix.MS_MOVE, ""})
	}
	if err := mountAll(mounts); err != nil {
		return err
	}
	// A mere chroot would forbid the user namespaces that Chromium's sandbox needs.
	return errors.Join(
		os.RemoveAll("/"+wire.ModuleDir), os.Remove("/"+wire.BootFile),
		os.Chdir("/new"), unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), os.Chdir("/"),
	)
}

// Where ext4 keeps its size and its signature.
const (
	superblockAt = 1024
	blockCountAt = 0x04
	magicAt      = 0x38
	ext4Magic    = 0xef53
	blockSize    = 4096
	resizeIoctl  = 0x40086610 // EXT4_IOC_RESIZE_FS
)

// mountScratch formats the disk if it is new, and fills it if it has grown.
func mountScratch(device string, headless bool) error {
	super, size, err := readSuperblock(device)
	if err != nil {
		return err
	}
	if binary.LittleEndian.Uint16(super[magicAt:]) != ext4Magic {
		if headless {
			err = formatUnaided(device)
		} else {
			err = format(device)
		}
		if err == nil {
			super, _, err = readSuperblock(device)
		}
		if err != nil {
			return err
		}
	}
	if err := mountAll([]mount{{device, "/scratch", "ext4", noPrivilege | unix.MS_NOATIME, "discard,noinit_itable"}}); err != nil {
		return err
	}
	if blocks := uint64(size / blockSize); uint64(binary.LittleEndian.Uint32(super[blockCountAt:])) < blocks {
		if err := grow("/scratch", blocks); err != nil {
			log.Printf("growing the disk: %v", err) // The files matter more than the room.
		}
	}
	return errors.Join(os.MkdirAll("/scratch/upper", 0o755), os.MkdirAll("/scratch/work", 0o700))
}

func readSuperblock(device string) (super []byte, size int64, err error) {
	f, err := os.Open(device)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = f.Close() }()
	super = make([]byte, 1024)
	if _, err := f.ReadAt(super, superblockAt); err != nil {
		return nil, 0, err
	}
	size, err = f.Seek(0, io.SeekEnd)
	return super, size, err
}

// format runs the root disk's mke2fs. The blocks kept for root let a disk that
// the user has filled still boot.
func format(device string) error {
	if err := unix.Mount("/dev", "/lower/dev", "", unix.MS_BIND, ""); err != nil {
		return err
	}
	cmd := &exec.Cmd{
		Path: "/usr/sbin/mke2fs", Dir: "/", SysProcAttr: &syscall.SysProcAttr{Chroot: "/lower"},
		Args: []string{"mke2fs", "-q", "-t", "ext4", "-b", fmt.Sprint(blockSize), "-m", "1", "-O", "^resize_inode,meta_bg",
			"-E", "nodiscard,assume_storage_prezeroed=1", device},
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("formatting the disk: %w: %s", err, out)
	}
	return unix.Unmount("/lower/dev", 0)
}

func grow(mountPoint string, blocks uint64) error {
	f, err := os.Open(mountPoint)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, f.Fd(), resizeIoctl, uintptr(unsafe.Pointer(&blocks))); errno != 0 {
		return errno
	}
	return nil
}
