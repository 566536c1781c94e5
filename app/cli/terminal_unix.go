//go:build unix

package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSize calls check whenever the terminal's size may have changed.
func watchSize(ctx context.Context, check func()) {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGWINCH)
	defer signal.Stop(changed)
	for {
		check()
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// enableEscapes makes the terminal obey escape sequences, as it always does here.
func enableEscapes(int) (restore func()) { return func() {} }
