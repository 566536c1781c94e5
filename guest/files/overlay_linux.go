package files

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/wire"
)

// maxLinks is how many symbolic links the kernel follows.
const maxLinks = 40

// Overlay serves wire.OpOverlay. It acts as root, so the user must have no say in where a path leads.
func Overlay(c *agent.Call, req wire.Overlay) error {
	asked := account.Resolve(req.Path)
	done, err := overlay(c, asked, req.Executable)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("Cannot replace %s: %w", asked, errno)
	} else if err != nil {
		return err
	}
	return c.Answer(done)
}

func overlay(c *agent.Call, asked string, executable bool) (done wire.Overlaid, err error) {
	path, err := followRootsLinks(asked)
	if err != nil {
		return done, err
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, filepath.Dir(path), &unix.OpenHow{Flags: unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return done, err
	}
	folder := os.NewFile(uintptr(fd), path)
	defer func() { _ = folder.Close() }()
	held := fmt.Sprintf("/proc/self/fd/%d", fd)
	target := filepath.Join(held, filepath.Base(path))

	var like unix.Stat_t
	if done.Before, err = hashRegular(target, asked, &like); errors.Is(err, fs.ErrNotExist) {
		err = unix.Fstat(fd, &like)
		if int(like.Gid) == account.GID && like.Mode&unix.S_IWGRP != 0 {
			like.Uid = uint32(account.UID) // The user's home itself is root's.
		}
		if like.Mode = 0o644; executable {
			like.Mode = 0o755
		}
	}
	if err != nil {
		return done, err
	}
	f, err := os.CreateTemp(held, ".belljar-overlay-")
	if err != nil {
		return done, err
	}
	defer func() { _, _ = f.Close(), os.Remove(f.Name()) }()
	if err := c.Proceed(); err != nil {
		return done, err
	}
	sum := sha256.New()
	if _, err := io.CopyBuffer(io.MultiWriter(f, sum), Content(c), make([]byte, agent.BulkBuffer)); err != nil {
		return done, err
	}
	// A program cannot be started while it is open for writing.
	if err := errors.Join(f.Chown(int(like.Uid), int(like.Gid)), f.Chmod(fs.FileMode(like.Mode).Perm()), f.Sync(), f.Close()); err != nil {
		return done, err
	}
	if err := os.Rename(f.Name(), target); err != nil {
		return done, err
	}
	done.After = sum.Sum(nil)
	return done, folder.Sync()
}

// followRootsLinks resolves a path, whose end need not exist, unless it passes a link that root does not own.
func followRootsLinks(path string) (string, error) {
	resolved, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		var stat unix.Stat_t
		if unix.Lstat(next, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFLNK {
			resolved = next
			continue
		}
		if stat.Uid != 0 {
			return "", wire.Errorf(wire.Invalid, "%s is a link that the sandbox's user controls. Name the file that it leads to.", next)
		}
		target, err := os.Readlink(next)
		if links++; links > maxLinks {
			err = unix.ELOOP
		}
		if err != nil {
			return "", err
		}
		if rest = append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, nil
}

func hashRegular(path, shown string, stat *unix.Stat_t) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err == nil {
		err = errors.Join(requireRegular(shown, info), unix.Fstat(int(f.Fd()), stat))
	}
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return sum.Sum(nil), err
}
