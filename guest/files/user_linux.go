// Package files reads and writes a Linux guest's files with the rights of the
// desktop user.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// AsUser runs f on a thread whose effective IDs are the desktop user's, which
// takes its capabilities away too. Its real IDs stay root's, so the user cannot
// signal or trace it. The thread is not used again.
func AsUser(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		const keep = ^uintptr(0)
		// The library's wrappers would change every thread.
		for _, call := range [][4]uintptr{
			{unix.SYS_SETGROUPS, 0, 0, 0},
			{unix.SYS_SETRESGID, keep, account.GID, keep},
			{unix.SYS_SETRESUID, keep, account.UID, keep},
		} {
			if _, _, errno := unix.RawSyscall(call[0], call[1], call[2], call[3]); errno != 0 {
				result <- wire.Errorf(wire.Failed, "Cannot act as the desktop user: %v.", errno)
				return
			}
		}
		result <- f()
	}()
	return <-result
}

// attempt runs f as the user on a path as it was asked for, and words any error.
func attempt(verb, path string, f func(path string) error) error {
	path = account.Resolve(path)
	err := AsUser(func() error { return f(path) })
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("Cannot %s %s: %w", verb, path, errno)
	}
	return err
}

func describe(info fs.FileInfo) wire.FileInfo {
	kind := "other"
	switch info.Mode().Type() {
	case 0:
		kind = "file"
	case fs.ModeDir:
		kind = "dir"
	case fs.ModeSymlink:
		kind = "link"
	}
	return wire.FileInfo{Name: info.Name(), Type: kind, Size: info.Size(), Mode: uint32(info.Mode().Perm()), UnixNano: info.ModTime().UnixNano()}
}

func requireRegular(path string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return wire.Errorf(wire.Invalid, "%s is a folder, not a file.", path)
	case !info.Mode().IsRegular():
		return wire.Errorf(wire.Invalid, "%s is a device, pipe or socket, not a regular file.", path)
	}
	return nil
}

// setDirect turns the page cache off or on for f. Filling the cache is most of
// the cost of a large transfer. Where this is refused, the cache stays on.
func setDirect(f *os.File, direct bool) {
	flags := 0
	if direct {
		flags = unix.O_DIRECT
	}
	_, _ = unix.FcntlInt(f.Fd(), unix.F_SETFL, flags)
}

// withBlock calls use with a buffer that is aligned as direct transfers need.
func withBlock(use func(block []byte) error) error {
	block, err := unix.Mmap(-1, 0, wire.MaxChunk, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(block) }()
	return use(block)
}
