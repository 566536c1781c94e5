//go:build guest

package vz

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/digitalocean/go-qemu/qmp"

	"belljar/guest/wire"
	"belljar/vzmac/description"
	"belljar/vzmac/helper"
	"belljar/vzmac/protocol"
)

// The files beside the helper, through which a test directs it.
const (
	bridgeFile = "bridge.cpio"
	// lockedFile is there while the Mac is locked.
	lockedFile = "locked"
)

func beside(name string) string { return filepath.Join(filepath.Dir(os.Args[0]), name) }

// launcher takes the place of vzmac/framework. Like the framework, it restarts a
// guest that reboots, and restores only into the machine that was saved. It never
// tells a guest that a connection has ended, as a restore may not.
type launcher struct{}

func (launcher) Limits() description.Limits {
	return description.Limits{MinCPUs: 1, MaxCPUs: 8, MinMemoryMB: 4, MaxMemoryMB: 8192}
}

func (launcher) NewIdentity(description.Machine) ([]byte, error) { return []byte(rand.Text()), nil }

func (launcher) NewMachine(d description.Machine, identity []byte, console *os.File) (helper.Machine, error) {
	initrd, initrdErr := os.ReadFile(d.Linux.Initrd)
	bridge, bridgeErr := os.ReadFile(beside(bridgeFile))
	dir, dirErr := os.MkdirTemp(beside("."), "q")
	hardware, hardwareErr := json.Marshal([]any{d, identity, len(initrd)})
	if err := errors.Join(initrdErr, bridgeErr, dirErr, hardwareErr); err != nil {
		return nil, err
	}
	q := &emulator{cmd: exec.Command("qemu-system-x86_64", arguments(d)...), hardware: hardware, changed: make(chan struct{}, 1)}
	q.cmd.Dir, q.cmd.Stdout, q.cmd.Stderr, q.cmd.SysProcAttr = dir, console, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return q, os.WriteFile(filepath.Join(dir, "initrd"), append(initrd, bridge...), 0o600)
}

func arguments(d description.Machine) []string {
	args := []string{
		"-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-machine", "q35,sata=off,i8042=off",
		"-accel", "tcg,thread=multi", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand,-svm",
		"-smp", strconv.Itoa(d.CPUs), "-m", strconv.Itoa(d.MemoryMB), "-S", "-qmp", "unix:monitor,server=on,wait=off",
		"-kernel", d.Linux.Kernel, "-initrd", "initrd", "-append", d.Linux.Cmdline + " rdinit=/bridge BRIDGE_NEVER_CLOSES=1 mitigations=off no_timer_check tsc=reliable",
		"-device", "virtio-rng-pci", "-device", "virtio-serial-pci",
		"-chardev", "stdio,id=console,signal=off", "-device", "virtconsole,chardev=console",
		"-chardev", "socket,id=stream,server=on,wait=off,path=stream", "-device", "virtserialport,chardev=stream",
	}
	for i, disk := range d.Disks {
		cache := map[bool]string{false: "writeback", true: "unsafe"}[disk.Disposable]
		args = append(args,
			"-drive", fmt.Sprintf("if=none,id=disk%d,format=raw,cache=%s,readonly=%t,file=%s", i, cache, disk.ReadOnly, strings.ReplaceAll(disk.Path, ",", ",,")),
			"-device", fmt.Sprintf("virtio-blk-pci,drive=disk%d,serial=%s", i, disk.Serial))
	}
	return args
}

type emulator struct {
	cmd      *exec.Cmd
	hardware []byte
	monitor  *qmp.SocketMonitor
	state    atomic.Int32
	changed  chan struct{}
}

func (q *emulator) set(state helper.State) {
	q.state.Store(int32(state))
	select {
	case q.changed <- struct{}{}:
	default:
	}
}

func (q *emulator) State() helper.State { return helper.State(q.state.Load()) }
func (q *emulator) AwaitChange()        { <-q.changed }

// launch leaves the machine paused.
func (q *emulator) launch() (err error) {
	q.set(helper.Paused)
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // QEMU is killed when this thread ends.
		started <- q.cmd.Start()
		if _ = q.cmd.Wait(); q.cmd.ProcessState.Success() {
			q.set(helper.Stopped)
		} else {
			q.set(helper.Failed)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	for ; q.State() == helper.Paused; time.Sleep(10 * time.Millisecond) {
		if q.monitor, err = qmp.NewSocketMonitor("unix", filepath.Join(q.cmd.Dir, "monitor"), time.Second); err == nil {
			return q.monitor.Connect()
		}
	}
	return errors.New("QEMU has ended")
}

func (q *emulator) run(command string, args any) ([]byte, error) {
	request, err := json.Marshal(qmp.Command{Execute: command, Args: args})
	if err != nil {
		return nil, err
	}
	return q.monitor.Run(request)
}

// await asks until the answer holds one of the statuses, the first being success.
func (q *emulator) await(query string, statuses ...string) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		answer, err := q.run(query, nil)
		if err != nil || bytes.Contains(answer, []byte(strconv.Quote(statuses[0]))) {
			return err
		}
		if bytes.Contains(answer, []byte(strconv.Quote(statuses[1]))) {
			return errors.New(string(answer))
		}
	}
}

func (q *emulator) change(from, to helper.State, command string) error {
	if q.State() != from {
		return &protocol.Error{Domain: protocol.DomainVZ, Code: 4, Text: "Invalid virtual machine state transition"}
	}
	q.set(to)
	_, err := q.run(command, nil)
	return err
}

func (q *emulator) Start() error {
	if err := q.launch(); err != nil {
		return err
	}
	return q.Resume()
}

func (q *emulator) Pause() error  { return q.change(helper.Active, helper.Paused, "stop") }
func (q *emulator) Resume() error { return q.change(helper.Paused, helper.Active, "cont") }
func (q *emulator) Stop() error   { return q.cmd.Process.Kill() }

func (*emulator) Show(string, int, int) error { return errors.ErrUnsupported }

func (q *emulator) Connect(port uint32) (io.ReadWriteCloser, error) {
	if port != wire.SocketPort {
		return nil, errors.New("the agent listens on another port")
	}
	// On a serial port, the guest can miss the end of a connection that another follows at once.
	time.Sleep(300 * time.Millisecond)
	return new(net.Dialer).DialContext(context.Background(), "unix", filepath.Join(q.cmd.Dir, "stream"))
}

func (*emulator) CheckSaving() error { return nil }

// refusal is the framework's error for a save or a restore.
func refusal(code int, err error) error {
	if _, unlocked := os.Stat(beside(lockedFile)); unlocked == nil {
		err = errors.New("permission denied")
	}
	if err == nil {
		return nil
	}
	return &protocol.Error{Domain: protocol.DomainVZ, Code: code, Text: "The virtual machine failed with error " + strconv.Quote(err.Error())}
}

// Save writes the hardware, followed by QEMU's own state.
func (q *emulator) Save(path string) error {
	if err := refusal(11, nil); err != nil {
		return err
	}
	err := errors.Join(os.WriteFile(path, q.hardware, 0o644), os.Symlink(path, filepath.Join(q.cmd.Dir, "state")))
	defer os.Remove(filepath.Join(q.cmd.Dir, "state"))
	if err == nil {
		_, err = q.run("migrate-set-parameters", map[string]any{"max-bandwidth": 1 << 40})
	}
	if err == nil {
		_, err = q.run("migrate", map[string]any{"uri": "exec:cat >>state"})
	}
	if err == nil {
		err = q.await("query-migrate", "completed", "failed")
	}
	return refusal(11, err)
}

func (q *emulator) Restore(path string) error {
	state, err := os.Open(path)
	hardware := make([]byte, len(q.hardware))
	if err == nil {
		defer state.Close()
		_, err = io.ReadFull(state, hardware)
	}
	if err == nil && !bytes.Equal(hardware, q.hardware) {
		err = errors.New("invalid argument")
	}
	if err := refusal(12, err); err != nil {
		return err
	}
	q.cmd.Args, q.cmd.ExtraFiles = append(q.cmd.Args, "-incoming", "fd:3"), []*os.File{state}
	if err = q.launch(); err == nil {
		err = q.await("query-status", "paused", "internal-error")
	}
	return refusal(12, err)
}
