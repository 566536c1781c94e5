package sidecar

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
)

const (
	noPrivilege = unix.MS_NOSUID | unix.MS_NODEV
	inert       = noPrivilege | unix.MS_NOEXEC
	// stage is where the root is put together, out of the rest of the guest's sight.
	stage = "/run"
)

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// enterRoot lays a folder of the scratch disk over the image's disks, and leaves
// this mount namespace nothing else. So a sidecar's files last as the sandbox's do.
func (o order) enterRoot() error {
	const scratch, root = stage + "/scratch", stage + "/root"
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := errors.Join(mount("stage", stage, "tmpfs", inert, ""), mount(o.Devices[0], scratch, "ext4", noPrivilege|unix.MS_NOATIME, "")); err != nil {
		return err
	}
	var lower string
	for i, device := range o.Devices[1:] {
		dir := fmt.Sprint(stage, "/", i)
		if err := mount(device, dir, "ext4", unix.MS_RDONLY|noPrivilege, ""); err != nil {
			return err
		}
		lower = ":" + dir + lower
	}
	own := filepath.Join(scratch, "sidecars", o.Exec.ID)
	if err := errors.Join(os.MkdirAll(own+"/upper", 0o755), os.MkdirAll(own+"/work", 0o700)); err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work,redirect_dir=on,xino=on", lower[1:], own)
	if err := mount("overlay", root, "overlay", noPrivilege|unix.MS_NOATIME, options); err != nil {
		return err
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("switching root: %w", err)
	}
	return errors.Join(unix.Unmount(".", unix.MNT_DETACH), os.Chdir("/"))
}

var devices = map[string]uint64{
	"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7),
	"random": unix.Mkdev(1, 8), "urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0),
}

var deviceLinks = map[string]string{
	"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2", "ptmx": "pts/ptmx",
}

// furnish gives the root what a container has. The image's links lead nowhere else by now.
func (o order) furnish() error {
	defer unix.Umask(unix.Umask(0))
	errs := []error{
		mount("proc", "/proc", "proc", inert, ""),
		mount("sys", "/sys", "sysfs", inert|unix.MS_RDONLY, ""),
		mount("dev", "/dev", "tmpfs", unix.MS_NOSUID|unix.MS_NOEXEC, "mode=755,size=1m"),
		mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "ptmxmode=666,gid=5,mode=620"),
		mount("shm", "/dev/shm", "tmpfs", inert, "mode=1777"),
		os.MkdirAll("/tmp", os.ModeSticky|0o777),
		os.MkdirAll(account.RuntimeDir, 0o755),
		unix.Sethostname([]byte(o.Exec.ID)),
		os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0),
	}
	for name, number := range devices {
		errs = append(errs, unix.Mknod("/dev/"+name, unix.S_IFCHR|0o666, int(number)))
	}
	for name, target := range deviceLinks {
		errs = append(errs, os.Symlink(target, "/dev/"+name))
	}
	return errors.Join(errs...)
}
