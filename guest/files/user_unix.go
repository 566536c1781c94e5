//go:build unix

package files

import (
	"runtime"

	"belljar/guest/wire"
)

// AsUser runs f on a thread that has the desktop user's rights, and no more.
// The thread is not used again.
func AsUser(f func() error) error {
	result := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if err := becomeUser(); err != nil {
			result <- wire.Errorf(wire.Failed, "Cannot act as the desktop user: %v.", err)
			return
		}
		result <- f()
	}()
	return <-result
}
