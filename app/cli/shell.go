package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belljar/app/client"
)

func (a *app) shellCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:         "shell [NAME]",
		Short:       "Open a shell in a sandbox",
		Annotations: map[string]string{passesStatus: ""},
	}
	return onSandbox(cmd, 0, func(ctx context.Context, t target, _ []string) error {
		code, err := a.shell(ctx, t)
		if err == nil && a.json {
			err = a.printJSON(map[string]int{"exit_code": code})
		}
		return cmp.Or(err, a.passStatus(code, false))
	})
}

func (a *app) shell(ctx context.Context, t target) (code int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	size := a.terminalSize()
	guest, err := t.Terminal(ctx, t.ref, size.cols, size.rows)
	if err != nil {
		return 0, err
	}
	defer guest.Close()
	if fd, ok := terminal(a.stdin); ok {
		var before *term.State
		if before, err = term.MakeRaw(fd); err != nil {
			return 0, err
		}
		defer func() { err = cmp.Or(err, term.Restore(fd, before)) }()
	}
	if fd, ok := terminal(a.stdout); ok {
		defer enableEscapes(fd)()
		go a.followSize(ctx, guest, size)
	}
	go feed(ctx, guest, a.stdin)
	_, err = io.Copy(a.stdout, guest)
	return guest.ExitCode(), err
}

// feed types input into the guest, and then Ctrl-D until the shell ends: a pty
// cannot be half closed, and one Ctrl-D is lost if it comes while a command runs.
// A failure here is also met, and reported, by the reader.
func feed(ctx context.Context, guest io.Writer, input io.Reader) {
	const ctrlD = "\x04"
	for _, err := io.Copy(guest, input); err == nil; _, err = io.WriteString(guest, ctrlD) {
		select {
		case <-time.After(300 * time.Millisecond):
		case <-ctx.Done():
			return
		}
	}
}

type terminalSize struct{ cols, rows int }

func (a *app) terminalSize() terminalSize {
	if fd, ok := terminal(a.stdout); ok {
		if cols, rows, err := term.GetSize(fd); err == nil && cols > 0 && rows > 0 {
			return terminalSize{cols, rows}
		}
	}
	return terminalSize{80, 24}
}

func (a *app) followSize(ctx context.Context, guest *client.Terminal, last terminalSize) {
	watchSize(ctx, func() {
		if size := a.terminalSize(); size != last && guest.Resize(size.cols, size.rows) == nil {
			last = size
		}
	})
}
