package conformance

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/guest/wire"
	"belljar/hypervisor"
)

// maxOutput caps what a command may print.
const maxOutput = 8 << 20

// rig is the machine that the cases share.
type rig struct {
	Subject
	diskGB int

	spec    hypervisor.Spec
	secret  []byte
	machine hypervisor.Machine
	stream  io.ReadWriteCloser
	session *yamux.Session
	// unbootable spares the later cases a boot that has already failed.
	unbootable bool
	// failedDials counts the errors that the last connect met.
	failedDials map[string]int
	// note is what the running case has measured.
	note string
}

// ensure boots a machine and opens a session, unless that has been done.
func (r *rig) ensure(ctx context.Context) (err error) {
	if r.unbootable {
		return skip("the guest does not boot")
	}
	if r.machine != nil {
		return nil
	}
	defer func() { r.unbootable = err != nil }()
	r.secret = []byte(rand.Text())
	if r.spec, err = r.Spec(ctx, r.secret, r.diskGB); err != nil {
		return err
	}
	return r.start(ctx, r.spec)
}

func (r *rig) start(ctx context.Context, spec hypervisor.Spec) error {
	machine, err := r.Backend.Start(ctx, spec)
	if err != nil {
		return err
	}
	r.spec, r.machine = spec, machine
	return r.connect(ctx)
}

// connect dials until the agent answers or the machine ends.
func (r *rig) connect(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func(m hypervisor.Machine) {
		m.Wait()
		cancel(errors.New("the machine ended"))
	}(r.machine)
	for r.failedDials = map[string]int{}; ; {
		conn, err := r.greet(ctx, r.secret, 10*time.Second)
		if err == nil {
			r.stream = conn
			r.session, err = wire.Multiplex(conn, true)
			return err
		}
		r.failedDials[err.Error()]++
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w; the last try: %w", context.Cause(ctx), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (r *rig) greet(ctx context.Context, secret []byte, patience time.Duration) (*wire.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stream, err := r.machine.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	return wire.Greet(stream, secret)
}

func (r *rig) disconnect() {
	if r.session != nil {
		_ = r.session.Close()
		r.session = nil
	}
}

// discard ends the machine, and returns the end of its log.
func (r *rig) discard() string {
	if r.machine == nil {
		return ""
	}
	defer func() { r.machine = nil }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	defer r.disconnect()
	if err := r.machine.Stop(ctx); err != nil {
		return "\nand it does not stop: " + err.Error()
	}
	return "\n" + r.machine.Wait().Log
}

// call sends a request and reads its first answer. The stream ends with ctx.
func (r *rig) call(ctx context.Context, op wire.Op, args any) (net.Conn, error) {
	return r.begin(ctx, op, args, nil)
}

// ask makes a call that has one answer.
func (r *rig) ask(ctx context.Context, op wire.Op, args, result any) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := r.begin(ctx, op, args, result)
	return err
}

func (r *rig) begin(ctx context.Context, op wire.Op, args, result any) (net.Conn, error) {
	if err := r.ensure(ctx); err != nil {
		return nil, err
	}
	stream, err := r.session.Open()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() {
		_ = stream.SetDeadline(time.Now())
		_ = stream.Close()
	})
	if err := wire.WriteRequest(stream, op, args); err != nil {
		return nil, err
	}
	return stream, wire.ReadResponse(stream, wire.MaxChunk, result)
}

// exec runs a command that must succeed, and returns its standard output.
func (r *rig) exec(ctx context.Context, req wire.Exec) (string, error) {
	stream, err := r.call(ctx, wire.OpExec, req)
	var stdout, stderr strings.Builder
	for err == nil && stdout.Len()+stderr.Len() < maxOutput {
		var kind wire.FrameKind
		var payload []byte
		switch kind, payload, err = wire.ReadFrame(stream, wire.MaxChunk); kind {
		case wire.FrameData:
			stdout.Write(payload)
		case wire.FrameExit:
			var exit wire.Exit
			if err = wire.Decode(payload, &exit); err == nil && exit.Code != 0 {
				err = fmt.Errorf("%q ended with status %d: %.500s", req.Command, exit.Code, &stderr)
			}
			return stdout.String(), err
		default:
			stderr.Write(payload)
		}
	}
	return "", fmt.Errorf("%q did not end: %w", req.Command, err)
}

// expect runs a shell command of a Linux guest, and compares what it prints.
func (r *rig) expect(ctx context.Context, root bool, command, want string) error {
	if err := r.ensure(ctx); err != nil {
		return err
	}
	if r.spec.OS != hypervisor.Linux {
		return skip("it needs a Linux guest")
	}
	return r.prints(ctx, wire.Exec{Command: command, Root: root}, want)
}

func (r *rig) prints(ctx context.Context, req wire.Exec, want string) error {
	got, err := r.exec(ctx, req)
	if got = strings.TrimSpace(got); err == nil && got != want {
		return fmt.Errorf("%q printed %.200q, not %q", req.Command, got, want)
	}
	return err
}
