package hcs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

const (
	// exitTimeout bounds the wait for a terminated machine to say that it has ended.
	exitTimeout = 10 * time.Second
	// consoleGrace lets the last words of a guest through the pipe.
	consoleGrace = 200 * time.Millisecond
)

var errEnded = errors.New("the machine has ended")

// machine is one compute system.
type machine struct {
	backend   *Backend
	blueprint *blueprint
	address   string

	// handle is held for reading by each call on system, and for writing to close it.
	handle sync.RWMutex
	system System

	// life ends, with an ending as its cause, once the machine is to be cleared away.
	life   context.Context
	finish context.CancelCauseFunc
	// exited closes when the service has no more to say of the machine.
	exited       chan struct{}
	markExited   func()
	guestCrashed atomic.Bool

	console, messages hypervisor.Tail
	draining          sync.WaitGroup
	done              chan struct{}
	exit              hypervisor.Exit
}

var _ hypervisor.Pauser = (*machine)(nil)

// ending is why a machine's life ended.
type ending struct{ cause hypervisor.Cause }

func (ending) Error() string { return errEnded.Error() }

func newMachine(b *Backend, p *blueprint) *machine {
	m := &machine{backend: b, blueprint: p, exited: make(chan struct{}), done: make(chan struct{})}
	m.life, m.finish = context.WithCancelCause(context.Background())
	m.markExited = sync.OnceFunc(func() { close(m.exited) })
	return m
}

// end notes a message for the log, and ends the machine. Only the first cause counts.
func (m *machine) end(cause hypervisor.Cause, message string) {
	_, _ = fmt.Fprintln(&m.messages, message)
	m.finish(ending{cause})
}

// notice runs on a thread of the service.
func (m *machine) notice(event EventType, data string) {
	switch event {
	case EventCrashInitiated, EventCrashReport:
		m.guestCrashed.Store(true)
		_, _ = fmt.Fprintln(&m.messages, "the guest crashed:", data)
	case EventExited:
		m.markExited()
		m.end(causeOf(data, m.guestCrashed.Load()), "exited: "+data)
	case EventServiceLost:
		m.markExited()
		m.end(hypervisor.Crashed, "the Host Compute Service was lost")
	}
}

// causeOf reads a SystemExitStatus.
func causeOf(document string, guestCrashed bool) hypervisor.Cause {
	var exit struct {
		Status   int64
		ExitType string
	}
	_ = json.Unmarshal([]byte(document), &exit) // What cannot be read counts as a crash.
	switch {
	case is(HRESULT(exit.Status), ErrDiskFull, errHandleDiskFull):
		return hypervisor.HostDiskFull
	case guestCrashed, exit.ExitType == "GracefulExit":
		return hypervisor.PoweredOff
	}
	return hypervisor.Crashed
}

// run clears the machine away once its life has ended.
func (m *machine) run() {
	<-m.life.Done()
	m.closeSystem()
	m.draining.Wait()
	m.backend.cleanUp(m.blueprint.Dir)
	end, _ := errors.AsType[ending](context.Cause(m.life))
	m.exit = hypervisor.Exit{Cause: end.cause, Log: strings.TrimSpace(m.messages.String() + "\n" + m.console.String())}
	close(m.done)
}

func (m *machine) closeSystem() {
	m.handle.Lock()
	defer m.handle.Unlock()
	if m.system == 0 {
		return
	}
	host := m.backend.host
	select {
	case <-m.exited:
	default:
		// If this fails, closing the last handle ends the machine all the same.
		if err := terminate(context.Background(), host, m.system); err != nil {
			_, _ = fmt.Fprintln(&m.messages, err)
		} else if m.address != "" {
			select {
			case <-m.exited:
			case <-time.After(exitTimeout):
			}
		}
	}
	host.CloseComputeSystem(m.system)
	m.system = 0
}

// call performs one of the calls that take a system, an operation and options.
func (m *machine) call(ctx context.Context, what string, begin func(System, Operation, string) error, options string) (string, error) {
	m.handle.RLock()
	defer m.handle.RUnlock()
	if m.system == 0 {
		return "", errEnded
	}
	return perform(ctx, m.backend.host, what, func(op Operation) error { return begin(m.system, op, options) })
}

// drainConsole keeps the end of what the guest prints. A machine can do without it.
func (m *machine) drainConsole() {
	pipe, err := m.backend.host.DialPipe(m.life, m.blueprint.consolePipe())
	if err != nil {
		_, _ = fmt.Fprintln(&m.messages, "no console:", err)
		return
	}
	defer func() { _ = pipe.Close() }()
	defer context.AfterFunc(m.life, func() { time.AfterFunc(consoleGrace, func() { _ = pipe.Close() }) })()
	_, _ = io.Copy(&m.console, pipe)
}

// Dial connects to the agent, which listens. An agent that came with its disk
// has yet to learn what a Linux guest reads in its initramfs.
func (m *machine) Dial(ctx context.Context) (io.ReadWriteCloser, error) {
	if m.life.Err() != nil {
		return nil, errEnded
	}
	stream, err := m.backend.host.DialSocket(ctx, m.address, winhost.AgentService)
	if err != nil || m.blueprint.Agent == nil {
		return stream, err
	}
	if _, err := fmt.Fprintf(stream, "%s\n", m.blueprint.Agent.Boot); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return stream, nil
}

func (m *machine) Wait() hypervisor.Exit {
	<-m.done
	return m.exit
}

func (m *machine) Stop(ctx context.Context) error {
	m.finish(ending{hypervisor.Stopped})
	select {
	case <-m.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *machine) Pause(ctx context.Context) error {
	_, err := m.call(ctx, "pausing the machine", m.backend.host.PauseComputeSystem, `{"SuspensionLevel":"Suspend"}`)
	return explain(err)
}

func (m *machine) Resume(ctx context.Context) error {
	_, err := m.call(ctx, "resuming the machine", m.backend.host.ResumeComputeSystem, "")
	return explain(err)
}
