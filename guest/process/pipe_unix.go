//go:build unix

package process

import (
	"os"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
)

// newPipe returns the pipe for a command's standard input, output or error.
func newPipe(_ int, root bool) (reader, writer *os.File, err error) {
	reader, writer, err = os.Pipe()
	if err == nil && !root { // A script opens /dev/stdout anew, which only the pipe's owner may.
		_ = reader.Chown(account.UID, account.GID)
	}
	return reader, writer, err
}

// unread is the number of bytes waiting in a pipe or terminal.
func unread(f *os.File) (n int64) {
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			count, _ := unix.IoctlGetInt(int(fd), unreadIoctl)
			n = int64(count)
		})
	}
	return n
}
