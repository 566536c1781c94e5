package files

import (
	"runtime"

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
