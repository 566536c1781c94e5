package files

import (
	"os"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
)

// becomeUser sets the thread's effective IDs, which takes its capabilities away
// too. Its real IDs stay root's, so the user cannot signal or trace it.
func becomeUser() error {
	const keep = ^uintptr(0)
	// The library's wrappers would change every thread.
	for _, call := range [][4]uintptr{
		{unix.SYS_SETGROUPS, 0, 0, 0},
		{unix.SYS_SETRESGID, keep, uintptr(account.GID), keep},
		{unix.SYS_SETRESUID, keep, uintptr(account.UID), keep},
	} {
		if _, _, errno := unix.RawSyscall(call[0], call[1], call[2], call[3]); errno != 0 {
			return errno
		}
	}
	return nil
}

func checkWritable(path string) error {
	return unix.Faccessat2(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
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
