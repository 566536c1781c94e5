package sidecar

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

const ownNamespace = "/proc/thread-self/ns/net"

// namespace is a network namespace, which lasts for as long as its file is open.
type namespace struct{ file *os.File }

func newNamespace() (n namespace, err error) {
	err = visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		n.file, err = os.Open(ownNamespace)
		return err
	})
	return n, err
}

// do runs work on a thread inside. The sockets and processes that it makes stay there.
func (n namespace) do(work func() error) error {
	return visit(func() error { return unix.Setns(int(n.file.Fd()), unix.CLONE_NEWNET) }, work)
}

// visit has a goroutine to itself, so that a thread which cannot come back ends with it.
func visit(enter, work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		home, err := os.Open(ownNamespace)
		if err != nil {
			done <- err
			return
		}
		defer home.Close()
		if err = enter(); err == nil {
			err = work()
		}
		if unix.Setns(int(home.Fd()), unix.CLONE_NEWNET) == nil {
			runtime.UnlockOSThread()
		}
		done <- err
	}()
	return <-done
}
