//go:build unix

package vzmac

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
	"belljar/vzmac/protocol"
)

const (
	// The framework hands a guest the errors of a full disk, and lets it run on.
	// So a machine is stopped when less than this is left.
	leastFreeBytes = 64 << 20
	spaceInterval  = time.Second
)

// machine is one helper with its virtual machine.
type machine struct {
	spec    hypervisor.Spec
	process *process
	console *console

	// paused says that a full disk does the machine no harm.
	paused atomic.Bool
	// cause is set by whoever ends the helper.
	cause atomic.Pointer[hypervisor.Cause]
	done  chan struct{}
	exit  hypervisor.Exit
}

var _ hypervisor.Pauser = (*machine)(nil)

func newMachine(spec hypervisor.Spec) *machine {
	return &machine{spec: spec, console: newConsole(spec), done: make(chan struct{})}
}

// run watches over the machine until its end.
func (m *machine) run(host Host, release func()) {
	ticker := time.NewTicker(spaceInterval)
	defer ticker.Stop()
	for {
		select {
		case <-m.console.rebooted:
			m.end(hypervisor.PoweredOff)
		case <-ticker.C:
			if free, err := host.FreeBytes(m.spec.Dir); err == nil && free < leastFreeBytes && !m.paused.Load() {
				m.end(hypervisor.HostDiskFull)
			}
		case <-m.process.done:
			m.exit = hypervisor.Exit{Cause: m.whyEnded(), Log: m.process.log() + "\n" + m.console.tail.String()}
			release()
			close(m.done)
			return
		}
	}
}

func (m *machine) whyEnded() hypervisor.Cause {
	switch cause, status := m.cause.Load(), m.process.cmd.ProcessState.ExitCode(); {
	case cause != nil:
		return *cause
	case status == protocol.ExitPoweredOff:
		return hypervisor.PoweredOff
	case status == protocol.ExitClosed:
		return hypervisor.Closed
	}
	return hypervisor.Crashed
}

// end cuts the power, and does not wait.
func (m *machine) end(cause hypervisor.Cause) {
	// A helper whose socket has closed is ending for a reason of its own.
	if !m.process.session.IsClosed() {
		m.cause.CompareAndSwap(nil, &cause)
	}
	_ = m.process.session.Close()
}

func (m *machine) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	s, _, err := m.process.open(ctx, protocol.Request{Op: protocol.OpDial}, nil)
	if err != nil {
		return nil, err
	}
	if m.spec.Agent != nil {
		if _, err := fmt.Fprintf(s, "%s\n", m.spec.Agent.Boot); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (m *machine) Wait() hypervisor.Exit {
	<-m.done
	return m.exit
}

func (m *machine) Stop(ctx context.Context) error {
	m.end(hypervisor.Stopped)
	select {
	case <-m.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *machine) Pause(ctx context.Context) error {
	err := m.ask(ctx, protocol.Request{Op: protocol.OpPause})
	if err == nil {
		m.paused.Store(true)
	}
	return err
}

func (m *machine) Resume(ctx context.Context) error {
	m.paused.Store(false)
	return m.ask(ctx, protocol.Request{Op: protocol.OpResume})
}

func (m *machine) ask(ctx context.Context, request protocol.Request) error {
	_, err := m.process.call(ctx, request, nil)
	return explain(err)
}

// savable is a machine that the framework can save.
type savable struct{ *machine }

var _ hypervisor.Saver = savable{}

func (m savable) Save(ctx context.Context, to string) error {
	to, err := filepath.Abs(to)
	if err != nil {
		return err
	}
	m.paused.Store(true)
	state := filepath.Join(to, stateFile)
	if err = m.ask(ctx, protocol.Request{Op: protocol.OpSave, Path: state}); err == nil {
		err = errors.Join(os.Chmod(state, 0o600), disk.Flush(state))
	}
	if err == nil && m.spec.OS == hypervisor.Linux {
		err = disk.Clone(ctx, filepath.Join(m.spec.Dir, initrdFile), filepath.Join(to, initrdFile))
	}
	if err != nil {
		_ = os.Remove(state)
	}
	return explain(err)
}
