//go:build unix

package vzmac

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lockFile is locked by the helper that runs the machine of its folder.
const lockFile = "vz.lock"

// Reap kills the helpers that hung, and so did not end with their daemon. Only
// a lock's holder is killed, never a process that has come by an old number.
func (*Backend) Reap(ctx context.Context, owner string) error {
	dirs, err := os.ReadDir(owner)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, killAfter)
	defer cancel()
	for _, dir := range dirs {
		if dir.IsDir() {
			err = errors.Join(err, killHolder(ctx, filepath.Join(owner, dir.Name(), lockFile)))
		}
	}
	return err
}

func killHolder(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		lock := syscall.Flock_t{Type: syscall.F_WRLCK}
		if err := syscall.FcntlFlock(f.Fd(), syscall.F_GETLK, &lock); err != nil || lock.Type == syscall.F_UNLCK {
			return err
		}
		if lock.Pid > 0 { // A holder on another computer has no number here.
			_ = syscall.Kill(int(lock.Pid), syscall.SIGKILL)
		}
	}
	return &os.PathError{Op: "ending the holder of", Path: path, Err: ctx.Err()}
}
