//go:build unix

package vzmac

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/hypervisor"
	"belljar/vzmac/protocol"
)

// killAfter is how long a helper gets to end by itself.
const killAfter = 5 * time.Second

// process is one helper.
type process struct {
	cmd      *exec.Cmd
	session  *yamux.Session
	messages hypervisor.Tail
	// done closes once the helper has ended, and all that it wrote has been read.
	done chan struct{}
}

// launch starts a helper, which ends once this process lets go of its socket.
func launch(facts Facts, console io.Writer) (*process, error) {
	if unmet := facts.unmet(); unmet != nil {
		return nil, unmet
	}
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()
	p := &process{cmd: exec.Command(facts.Helper), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = console, &p.messages, []*os.File{theirs}
	// The framework's own process holds the console until it too has ended.
	p.cmd.WaitDelay = killAfter
	// The user's other variables may hold keys.
	p.cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + os.Getenv("HOME"), "TMPDIR=" + os.TempDir()}
	// Its own group keeps a Ctrl-C from reaching it before the guest has been shut down.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if p.session, err = yamux.Client(conn, protocol.Multiplexing()); err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		_ = conn.Close()
		return nil, &hypervisor.Failure{Detail: "A part of Belljar, belljar-vz, cannot be started.", Hint: reinstall, Cause: err}
	}
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // ProcessState tells it all.
		_ = p.session.Close()
	}()
	go func() {
		<-p.session.CloseChan()
		select {
		case <-p.done:
		case <-time.After(killAfter):
			_ = p.cmd.Process.Kill()
		}
	}()
	return p, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	// macOS has no SOCK_CLOEXEC, and another child that inherited our end would
	// keep the helper alive.
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		syscall.ForkLock.RUnlock()
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range fds {
		syscall.CloseOnExec(fd)
		// macOS's own 8 KiB would slow the stream.
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, 1<<20)
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_RCVBUF, 1<<20)
	}
	syscall.ForkLock.RUnlock()
	file, theirs := os.NewFile(uintptr(fds[0]), "helper"), os.NewFile(uintptr(fds[1]), "back end")
	defer func() { _ = file.Close() }()
	if ours, err = net.FileConn(file); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// end has the helper stop its machine and exit, kills it if it does not, and waits.
func (p *process) end() {
	_ = p.session.Close()
	<-p.done
}

func (p *process) log() string {
	return fmt.Sprintf("belljar-vz: %v\n%s", p.cmd.ProcessState, &p.messages)
}

// call makes a call that has nothing after its reply.
func (p *process) call(ctx context.Context, request protocol.Request, progress func(float64)) (protocol.Reply, error) {
	s, reply, err := p.open(ctx, request, progress)
	if err == nil {
		_ = s.Close()
	}
	return reply, err
}

// open makes a call, and returns its stream once the reply has come.
func (p *process) open(ctx context.Context, request protocol.Request, progress func(float64)) (*stream, protocol.Reply, error) {
	type answer struct {
		stream *stream
		reply  protocol.Reply
		err    error
	}
	// A helper that hangs can block a write, whatever its deadline.
	answers, fractions := make(chan answer), make(chan float64, 1)
	go func() {
		s, reply, err := p.exchange(ctx, request, fractions)
		select {
		case answers <- answer{s, reply, err}:
		case <-ctx.Done():
			if err == nil {
				_ = s.Close()
			}
		}
	}()
	for {
		select {
		case fraction := <-fractions:
			if progress != nil {
				progress(fraction)
			}
		case a := <-answers:
			return a.stream, a.reply, a.err
		case <-ctx.Done():
			return nil, protocol.Reply{}, ctx.Err()
		}
	}
}

func (p *process) exchange(ctx context.Context, request protocol.Request, fractions chan<- float64) (_ *stream, reply protocol.Reply, err error) {
	conn, err := p.session.Open()
	if err != nil {
		return nil, reply, p.ended(ctx)
	}
	decoder := json.NewDecoder(conn)
	s := &stream{conn: conn}
	stop := context.AfterFunc(ctx, func() { _ = s.Close() })
	request.Version = protocol.Version
	for err = protocol.Send(conn, request); err == nil; {
		reply = protocol.Reply{}
		if err = decoder.Decode(&reply); reply.Progress == nil {
			break
		}
		select {
		case fractions <- *reply.Progress:
		default:
		}
	}
	switch {
	case !stop():
		return nil, reply, ctx.Err()
	case err != nil:
		return nil, reply, p.ended(ctx)
	case reply.Error != nil:
		return nil, reply, errors.Join(reply.Error, s.Close())
	}
	s.Reader = io.MultiReader(decoder.Buffered(), conn)
	return s, reply, nil
}

// ended is the error of a call that broke off. No helper outlives that.
func (p *process) ended(ctx context.Context) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	p.end()
	return fmt.Errorf("%w: %s", errHelperEnded, p.log())
}

// stream is a call's stream. Unlike in yamux, closing it ends a read or a write.
type stream struct {
	io.Reader
	conn net.Conn
}

func (s *stream) Write(p []byte) (int, error) { return s.conn.Write(p) }

func (s *stream) Close() error {
	go func() { _ = s.conn.Close() }() // It waits for the helper to take the news.
	return s.conn.SetDeadline(time.Now())
}
