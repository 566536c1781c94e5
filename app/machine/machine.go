package machine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/screen"
	"belljar/hypervisor"
)

const (
	controlTimeout  = 30 * time.Second
	shutdownTimeout = 30 * time.Second
)

// Why a machine ends.
var (
	stopped      = fault.New(fault.NotReady, "The sandbox was stopped.")
	hostDiskFull = fault.New(fault.NoCapacity, "This computer's disk is full, so the sandbox cannot run.").
			WithHint("Free some space, then resume the sandbox.")
	crashed = fault.New(fault.GuestFailed, "The sandbox's virtual machine crashed or was killed.").
		WithHint("Resume the sandbox to start it again with its files.")
	poweredOff = fault.New(fault.GuestFailed, "The system inside the sandbox shut down or crashed.").
			WithHint("Resume the sandbox to start it again with its files.")
	restarted = fault.New(fault.GuestFailed, "Windows inside the sandbox restarted, shut down or crashed, which stops the sandbox.").
			WithHint("Resume the sandbox to start it again with its files.")
	closed = fault.New(fault.GuestFailed, "The sandbox's window was closed, which ends it.")
	hung   = fault.New(fault.GuestFailed, "The sandbox stopped answering, so it was stopped.").
		WithHint("Resume the sandbox to start it again with its files.")
)

// Machine is a running virtual machine with its agent.
type Machine struct {
	vm     hypervisor.Machine
	link   *guestlink.Link
	mirror *screen.Mirror
	log    *slog.Logger
	// forgets says that the disk goes when the machine ends.
	forgets bool
	// imported says that the guest is the user's own Windows, which restarts by itself.
	imported bool
	// headless says that the guest has no desktop.
	headless bool
	// mac is set for a macOS guest.
	mac *mac

	hardware hardware
	restored bool

	paused     atomic.Bool
	clockWrong atomic.Bool // the watchdog is to set the guest's clock
	leaving    atomic.Bool // a shutdown was asked for
	done       chan struct{}
	// console is set before done is closed.
	console string
}

func newMachine(vm hypervisor.Machine, secret []byte, c Config) *Machine {
	m := &Machine{vm: vm, link: guestlink.New(vm.Dial, secret), log: c.Log, hardware: c.hardware(), done: make(chan struct{})}
	m.forgets, m.imported, m.restored = c.Image.IsSupplied(), c.Image.IsImported(), c.Memory != ""
	m.headless = c.Image.Headless
	if c.Image.Mac != nil {
		m.mac = &mac{rejoined: make(chan struct{}, 1)}
	}
	m.link.LimitCalls(cmp.Or(c.MaxCalls, guestlink.MaxCalls))
	m.mirror = screen.NewMirror(m.link, c.Screen.Width, c.Screen.Height)
	// The link and the machine end together, whichever is first.
	go func() {
		<-m.link.Done()
		_ = vm.Stop(context.Background())
	}()
	go m.awaitExit()
	return m
}

func (m *Machine) awaitExit() {
	exit := m.vm.Wait()
	switch {
	case exit.Cause == hypervisor.HostDiskFull:
		m.fail(hostDiskFull)
	case m.leaving.Load() || exit.Cause == hypervisor.Stopped:
		m.fail(stopped)
	case exit.Cause == hypervisor.Closed:
		m.fail(closed)
	case exit.Cause == hypervisor.Misbehaved:
		_ = m.link.Violated(errors.New(exit.Log))
	case exit.Cause == hypervisor.PoweredOff && m.imported:
		m.fail(restarted)
	case exit.Cause == hypervisor.PoweredOff:
		m.fail(poweredOff)
	default:
		m.fail(crashed)
	}
	if reason := m.Err(); reason != nil {
		m.log.Warn("a machine failed", "reason", reason.Error(), "console", exit.Log)
	}
	m.console = exit.Log
	close(m.done)
}

// join waits for the agent, sets it up and starts to watch over it.
func (m *Machine) join(ctx context.Context, c Config) error {
	broken, err := m.link.Connect(ctx)
	if err != nil {
		return err
	}
	if c.Memory != "" {
		if err := m.renew(ctx); err != nil {
			return err
		}
	}
	go m.reconnect(broken)
	go m.watch(cmp.Or(c.HangTimeout, defaultHangTimeout))
	if c.Env == nil {
		c.Env = map[string]string{} // Saved memory holds another sandbox's.
	}
	return m.link.Configure(ctx, c.Env)
}

// fail ends the machine. Only the first reason counts.
func (m *Machine) fail(reason *fault.Error) {
	if m.forgets && slices.Contains([]*fault.Error{crashed, poweredOff, hung, closed}, reason) {
		reason = reason.WithHint("Its files are gone, but changes that had reached this computer can be reviewed. Make a new sandbox.")
	}
	m.link.Close(reason)
}

// Guest makes calls to the agent.
func (m *Machine) Guest() *guestlink.Link { return m.link }

// Screen is the mirror of the guest's screen.
func (m *Machine) Screen() *screen.Mirror { return m.mirror }

// Headless reports whether the guest has no desktop, and so refuses all that needs one.
func (m *Machine) Headless() bool { return m.headless }

// CheckDesktop refuses, before the guest is asked, work that needs a desktop where there is none.
func (m *Machine) CheckDesktop() error {
	if !m.headless {
		return nil
	}
	return fault.New(fault.Unsupported, "This sandbox's image has no desktop, so it has no screen.").WithHint("Use commands and files, or the image linux.")
}

// Capabilities lists what the back end can do beyond starting and stopping.
func (m *Machine) Capabilities() []string {
	names := []string{}
	for name, can := range map[string]bool{"pause": m.CanPause(), "save": m.CanSave(), "fork": m.CanFork()} {
		if can {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// CanPause reports whether the back end can halt the guest.
func (m *Machine) CanPause() bool {
	_, ok := m.vm.(hypervisor.Pauser)
	return ok
}

// Done closes once the machine has ended and let go of its files.
func (m *Machine) Done() <-chan struct{} { return m.done }

// Err is why the machine ended. It is nil if that was asked for.
func (m *Machine) Err() *fault.Error {
	if reason := m.link.Err(); reason != stopped {
		return reason
	}
	return nil
}

// Pause halts the guest, keeping its memory.
func (m *Machine) Pause(ctx context.Context) error {
	if err := m.control(ctx, hypervisor.Pauser.Pause); err != nil {
		return err
	}
	m.paused.Store(true)
	return nil
}

// Resume undoes Pause, and puts the guest's clock right.
func (m *Machine) Resume(ctx context.Context) error {
	if err := m.control(ctx, hypervisor.Pauser.Resume); err != nil {
		return err
	}
	m.paused.Store(false)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), controlTimeout)
	defer cancel()
	if err := m.link.Configure(ctx, nil); err != nil && m.link.Err() != nil {
		return err
	}
	return nil // A guest that is slow to answer is left to the watchdog.
}

// control sees a change through even if ctx ends, since one that was half made
// would leave the machine's state unknown.
func (m *Machine) control(ctx context.Context, change func(hypervisor.Pauser, context.Context) error) error {
	pauser, ok := m.vm.(hypervisor.Pauser)
	if !ok {
		return fault.New(fault.Unsupported, "This sandbox's runtime cannot suspend it.")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), controlTimeout)
	defer cancel()
	err := change(pauser, ctx)
	if err == nil {
		return nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		m.fail(hung.WithCause(err))
	}
	m.fail(crashed.WithCause(err))
	return m.link.Err()
}

// Shutdown lets the guest flush its disk and power off, and cuts the power if
// it does not, or once ctx ends. The machine has ended when it returns, and an
// error means only that the end was not clean.
func (m *Machine) Shutdown(ctx context.Context) error {
	return m.ShutdownWithin(ctx, shutdownTimeout)
}

// ShutdownWithin is Shutdown with a time limit of the caller's.
func (m *Machine) ShutdownWithin(ctx context.Context, limit time.Duration) error {
	defer m.Kill()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if m.paused.Load() {
		if err := m.Resume(ctx); err != nil {
			return err
		}
	}
	m.leaving.Store(true)
	// The power may go before the answer comes, so only the exit counts.
	_ = m.link.Shutdown(ctx)
	select {
	case <-m.done:
		return nil
	case <-ctx.Done():
		return fault.New(fault.GuestFailed, "The sandbox did not shut down in time, so its power was cut.")
	}
}

// Kill cuts the power and waits for the machine to end.
func (m *Machine) Kill() {
	m.fail(stopped)
	<-m.done
}
