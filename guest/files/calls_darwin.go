package files

import (
	"os"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/cocoa"
)

func becomeUser() error { return cocoa.SetThreadIDs(account.UID, account.GID) }

func checkWritable(path string) error {
	return unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
}

// setDirect leaves the cache on, which costs little where nothing is emulated.
func setDirect(*os.File, bool) {}
