package cli

import (
	"context"
	"time"

	"golang.org/x/sys/windows"
)

// watchSize calls check whenever the console's size may have changed. Windows
// has no signal for that.
func watchSize(ctx context.Context, check func()) {
	for {
		check()
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

// enableEscapes makes the console obey escape sequences, if it can.
func enableEscapes(fd int) (restore func()) {
	console := windows.Handle(fd)
	var mode uint32
	if windows.GetConsoleMode(console, &mode) != nil {
		return func() {}
	}
	_ = windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING|windows.DISABLE_NEWLINE_AUTO_RETURN)
	return func() { _ = windows.SetConsoleMode(console, mode) }
}
