// Package files reads and writes a guest's files with the rights of the desktop user.
package files

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"syscall"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// attempt runs f as the user on a path as it was asked for, and words any error.
func attempt(verb, path string, f func(path string) error) error {
	path = account.Resolve(path)
	err := AsUser(func() error { return f(path) })
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		if errno == syscall.EPERM && runtime.GOOS == "darwin" {
			return wire.Errorf(wire.Denied, "Cannot %s %s: macOS protects it. %s may lack the permission Full Disk Access.", verb, path, wire.MacAppName)
		}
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

// transfer moves the content of a file that the user's thread has opened. It leaves
// that thread, since waking it for every frame would be a quarter of the work.
func transfer(move func(block []byte) error) error {
	done := make(chan error)
	go func() { done <- withBlock(move) }()
	return <-done
}
