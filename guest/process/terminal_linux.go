package process

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/wire"
)

// endOfInput is Ctrl-D.
const endOfInput = "\x04"

// Terminal serves wire.OpTerminal.
func (r *Runner) Terminal(c *agent.Call, req wire.Terminal) error {
	cmd, err := r.Command(wire.Exec{Argv: []string{"/bin/bash", "-l"}, Env: map[string]string{"TERM": "xterm-256color"}})
	if err != nil {
		return err
	}
	f := r.freezerOf(req.Owner)
	group, err := r.newJobGroup(f.group)
	if err != nil {
		return err
	}
	defer r.retire(group)
	master, err := startOnTerminal(f, group, cmd, req.Size)
	if err != nil {
		return err
	}
	defer closeAll(master)
	_ = c.Answer(nil) // If the host has gone, the read below hangs up.

	go func() {
		relayInput(c, master, func(size wire.Size) { resize(master, size) })
		c.Abandon()
		if f.frozen() {
			// Its jobs go on after the thaw, and the shell ends when it next reads.
			_, _ = master.WriteString(endOfInput)
			return
		}
		closeAll(master)
		time.AfterFunc(hangUpGrace, func() { _ = cmd.Process.Kill() })
	}()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		pump(master, &frameWriter{to: c, kind: wire.FrameData})
	}()
	_ = cmd.Wait() // The status says it all.
	_ = master.SetReadDeadline(time.Now().Add(outputGrace))
	<-copied
	return wire.WriteJSON(c, wire.FrameExit, wire.Exit{Code: exitCode(cmd.ProcessState)})
}

func startOnTerminal(f *freezer, group Group, cmd *exec.Cmd, size wire.Size) (*os.File, error) {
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
	resize(master, size)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr.Setctty = true
	if err == nil {
		err = f.start(func() error { return group.Start(cmd) })
	}
	if err != nil {
		closeAll(master)
		return nil, err
	}
	return master, nil
}

func resize(master *os.File, size wire.Size) {
	if raw, err := master.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: cmp.Or(size.Rows, 24), Col: cmp.Or(size.Cols, 80)})
		})
	}
}
