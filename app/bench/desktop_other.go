//go:build !linux

package bench

import "context"

// openDesktop has nothing to add to the user's own.
func openDesktop(context.Context) (env []string, closeAll func(), err error) {
	return nil, func() {}, nil
}
