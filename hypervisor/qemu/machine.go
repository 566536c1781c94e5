package qemu

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"belljar/hypervisor"
)

// machine is one QEMU process.
type machine struct {
	dir     string
	process *os.Process
	monitor *monitor

	messages, console hypervisor.Tail
	// cause is set by whoever kills the process.
	cause atomic.Pointer[hypervisor.Cause]
	done  chan struct{}
	exit  hypervisor.Exit
}

var _ hypervisor.Pauser = (*machine)(nil)

// Start launches QEMU and returns once its monitor answers.
func (b *Backend) Start(ctx context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	board, known := boards[b.arch]
	if !known || !supported || spec.OS != hypervisor.Linux || spec.Kernel == nil && spec.Memory == "" {
		return nil, fmt.Errorf("qemu boots Linux kernels on Linux, macOS and Windows hosts: %w", errors.ErrUnsupported)
	}
	board.offLinux = runtime.GOOS != "linux"
	// A folder that no socket can be reached in would be waited on for good.
	if err := withSocketPath(spec.Dir, monitorSocket, func(string) error { return nil }); err != nil {
		return nil, err
	}
	m := &machine{dir: spec.Dir, done: make(chan struct{})}
	m.monitor = newMonitor(func() { m.kill(hypervisor.HostDiskFull) })
	m.removeSockets()

	cmd := exec.Command(locate(board), commandLine(board, spec)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = hostPath(spec.Dir), &m.console, &m.messages
	cmd.Env = []string{} // The user's variables may hold keys.
	if spec.Memory != "" {
		devices, err := attachSaved(cmd, spec)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", hypervisor.ErrNotRestored, err)
		}
		defer func() { _ = devices.Close() }()
	}
	started := make(chan error)
	go m.run(cmd, started)
	if err := <-started; err != nil {
		return nil, err
	}
	if spec.Background {
		giveWay(m.process.Pid)
	}
	// Until the monitor is connected, killing QEMU is what ends any wait.
	defer context.AfterFunc(ctx, func() { m.kill(hypervisor.Stopped) })()
	err := m.monitor.connect(spec.Dir, m.done)
	if err == nil && spec.Memory != "" {
		err = m.goOn(ctx)
	}
	if err = errors.Join(ctx.Err(), err); err != nil {
		if spec.Memory != "" {
			err = fmt.Errorf("%w: %w", hypervisor.ErrNotRestored, err)
		}
		m.kill(hypervisor.Stopped)
		return nil, fmt.Errorf("starting QEMU: %w: %s", err, m.Wait().Log)
	}
	if canSave {
		return &savable{machine: m, memoryBytes: int64(spec.MemoryMB) << 20, emulated: spec.Accelerator == tcg}, nil
	}
	return m, nil
}

// run owns the process from its start to its end.
func (m *machine) run(cmd *exec.Cmd, started chan<- error) {
	// The process is killed when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	release, err := startTied(cmd)
	m.process = cmd.Process
	started <- err
	if err != nil {
		return
	}
	defer release()
	err = cmd.Wait()
	poweredOff := m.monitor.finish()
	m.removeSockets()
	switch cause := m.cause.Load(); {
	case cause != nil:
		m.exit.Cause = *cause
	case err == nil && poweredOff:
		m.exit.Cause = hypervisor.PoweredOff
	default:
		m.exit.Cause = hypervisor.Crashed
	}
	m.exit.Log = fmt.Sprintf("qemu: %v\n%s\n%s", cmd.ProcessState, &m.messages, &m.console)
	close(m.done)
}

func (m *machine) removeSockets() {
	_ = os.Remove(filepath.Join(m.dir, monitorSocket))
	_ = os.Remove(filepath.Join(m.dir, streamSocket))
}

func (m *machine) kill(cause hypervisor.Cause) {
	m.cause.CompareAndSwap(nil, &cause)
	_ = m.process.Kill() // It fails only if the process has gone.
}

func (m *machine) Dial(ctx context.Context) (conn io.ReadWriteCloser, err error) {
	err = withSocketPath(m.dir, streamSocket, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

func (m *machine) Wait() hypervisor.Exit {
	<-m.done
	return m.exit
}

func (m *machine) Stop(ctx context.Context) error {
	m.kill(hypervisor.Stopped)
	select {
	case <-m.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *machine) Pause(ctx context.Context) error  { return m.monitor.run(ctx, "stop") }
func (m *machine) Resume(ctx context.Context) error { return m.monitor.run(ctx, "cont") }
