//go:build unix

package process

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/wire"
)

// endOfInput is Ctrl-D.
const endOfInput = "\x04"

func terminalShell() wire.Exec {
	return wire.Exec{Argv: []string{loginShell, "-l"}, Env: map[string]string{"TERM": "xterm-256color"}}
}

// console is a pseudo terminal. Both files are its master.
type console struct{ input, output *os.File }

func startOnConsole(f *freezer, group Group, cmd *exec.Cmd, size wire.Size) (*console, error) {
	blocking, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer closeAll(blocking, tty)
	// Only a non-blocking file has deadlines, and reads that end when it is closed.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	err = errors.Join(syscall.SetNonblock(fd, true), tty.Chown(account.UID, -1))
	master := os.NewFile(uintptr(fd), "terminal")
	con := &console{master, master}
	con.resize(size)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr.Setctty = true
	if err == nil {
		err = f.start(func() error { return group.Start(cmd) })
	}
	if err != nil {
		closeAll(master)
		return nil, err
	}
	return con, nil
}

func (con *console) hangUp() { closeAll(con.input) }

// finish has nothing to do: all that the shell wrote can be read already.
func (*console) finish() {}

func (con *console) resize(size wire.Size) {
	if raw, err := con.input.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: cmp.Or(size.Rows, 24), Col: cmp.Or(size.Cols, 80)})
		})
	}
}
