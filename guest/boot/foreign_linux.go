package boot

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"belljar/guest/mkfs"
)

// formatUnaided is format for a root disk that is not Belljar's own.
func formatUnaided(device string) error {
	disk, err := os.OpenFile(device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(mkfs.Format(disk), disk.Close())
}

// clearMountPoints removes what an image has in place of the folders that are mounted on.
func clearMountPoints(root string) error {
	for _, name := range []string{"/dev", "/proc", "/sys", "/tmp", "/run"} {
		if info, err := os.Lstat(root + name); err == nil && !info.IsDir() {
			if err := os.Remove(root + name); err != nil {
				return err
			}
		}
	}
	return nil
}

// mountVolatile mounts a tmpfs. With keep, what the image has in that folder still shows.
func mountVolatile(m mount, keep bool) error {
	kept, err := os.Open(m.target)
	if err != nil {
		return mountAll([]mount{m})
	}
	defer func() { _ = kept.Close() }()
	names, _ := kept.Readdirnames(1)
	if err := mountAll([]mount{m}); err != nil || !keep || len(names) == 0 {
		return err
	}
	var top unix.Stat_t
	upper, work := m.target+"/upper", m.target+"/work"
	if err := errors.Join(unix.Stat(m.target, &top), os.Mkdir(work, 0o700), os.Mkdir(upper, 0o700), unix.Chmod(upper, top.Mode&0o7777)); err != nil {
		return err
	}
	return mountAll([]mount{{"overlay", m.target, "overlay", m.flags, fmt.Sprintf("lowerdir=/proc/self/fd/%d,upperdir=%s,workdir=%s", kept.Fd(), upper, work)}})
}
