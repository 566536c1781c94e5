//go:build unix

package vzmac

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"belljar/hypervisor"
	"belljar/vzmac/description"
	"belljar/vzmac/helper"
	"belljar/vzmac/protocol"
)

// script directs the framework of the helpers in its folder. It is read at each call.
type script struct {
	Fail map[string]*protocol.Error
	// Crash and Hang name the call at which the whole helper dies, or stands still.
	Crash, Hang string
	// SlowConnect delays a connection.
	SlowConnect time.Duration
	Intel       bool
}

func beside(name string) string { return filepath.Join(filepath.Dir(os.Args[0]), name) }

func readScript() (s script) {
	data, _ := os.ReadFile(beside("script"))
	_ = json.Unmarshal(data, &s)
	return s
}

// call records a call to the framework, and does to it what the script says.
func call(name string, args ...any) error {
	calls, _ := os.OpenFile(beside("calls"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	defer calls.Close()
	fmt.Fprintln(calls, append([]any{os.Getpid(), name}, args...)...)
	s := readScript()
	switch {
	case s.Crash == name:
		panic("NSInternalInconsistencyException")
	case s.Hang == name:
		// The kernel hangs up on a stopped process whose parent dies, and wakes it.
		for signal.Ignore(syscall.SIGHUP); ; time.Sleep(time.Millisecond) {
			_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		}
	case s.Fail[name] != nil:
		return s.Fail[name]
	}
	return nil
}

// intel is a framework without an installer or saving, and silicon one with both.
type (
	intel   struct{}
	silicon struct{ intel }
)

func (intel) Limits() description.Limits {
	return description.Limits{MinCPUs: 1, MaxCPUs: 8, MinMemoryMB: 4, MaxMemoryMB: 16384}
}

func (intel) NewIdentity(description.Machine) ([]byte, error) { return []byte(rand.Text()), nil }

func (intel) NewMachine(d description.Machine, identity []byte, console *os.File) (helper.Machine, error) {
	m := &fakeMachine{identity: string(identity), console: console, changed: make(chan struct{}, 100), closed: make(chan struct{})}
	m.set(helper.Stopped)
	return m, call("NewMachine", d.CPUs, d.MemoryMB)
}

func (s silicon) NewMachine(d description.Machine, identity []byte, console *os.File) (helper.Machine, error) {
	m, err := s.intel.NewMachine(d, identity, console)
	return fakeSaver{m.(*fakeMachine)}, err
}

func (silicon) LatestRestoreImage() (string, error) { return "https://a.test/x.ipsw", call("Latest") }

func (silicon) LoadRestoreImage(ipsw string) (hypervisor.RestoreImage, []byte, error) {
	return hypervisor.RestoreImage{Version: "15.1.0", Build: "24B83", MinCPUs: 2, MinMemoryMB: 4096}, []byte("model"), call("Load", filepath.Base(ipsw))
}

func (silicon) CreateAuxiliaryStorage(path string, model []byte) error {
	return os.WriteFile(path, append([]byte("for "), model...), 0o600)
}

// Install lasts until it is cancelled, if the IPSW is called endless.
func (silicon) Install(ctx context.Context, m helper.Machine, ipsw string, progress func(float64)) error {
	m.(fakeSaver).set(helper.Active)
	progress(0.5)
	if filepath.Base(ipsw) == "endless.ipsw" {
		<-ctx.Done()
		return fmt.Errorf("%w, %w", ctx.Err(), call("Cancelled"))
	}
	time.Sleep(100 * time.Millisecond)
	return call("Install")
}

type fakeMachine struct {
	identity        string
	console         *os.File
	state           atomic.Int32
	changed, closed chan struct{}
}

func (m *fakeMachine) set(state helper.State) {
	m.state.Store(int32(state))
	m.changed <- struct{}{}
}

func (m *fakeMachine) change(name string, from, to helper.State) error {
	if m.State() != from {
		return &protocol.Error{Domain: protocol.DomainVZ, Code: codeTransition, Text: name + " in the wrong state"}
	}
	err := call(name)
	if err == nil {
		m.set(to)
	}
	return err
}

func (m *fakeMachine) State() helper.State { return helper.State(m.state.Load()) }
func (m *fakeMachine) AwaitChange()        { <-m.changed }
func (m *fakeMachine) Start() error        { return m.change("Start", helper.Stopped, helper.Active) }
func (m *fakeMachine) Pause() error        { return m.change("Pause", helper.Active, helper.Paused) }
func (m *fakeMachine) Resume() error       { return m.change("Resume", helper.Paused, helper.Active) }
func (m *fakeMachine) Stop() error         { return m.change("Stop", m.State(), helper.Stopped) }

func (m *fakeMachine) Show(title string, width, height int) error {
	err := call("Show", title, width, height)
	<-m.closed
	return err
}

// Connect reaches a guest that obeys some lines, and repeats the others.
func (m *fakeMachine) Connect(port uint32) (io.ReadWriteCloser, error) {
	time.Sleep(readScript().SlowConnect)
	if err := call("Connect", port); err != nil {
		return nil, err
	}
	host, guest := net.Pipe()
	go func() {
		defer guest.Close()
		for lines := bufio.NewScanner(guest); lines.Scan(); {
			switch verb, rest, _ := strings.Cut(lines.Text(), " "); verb {
			case "poweroff":
				m.set(helper.Stopped)
			case "fail":
				m.set(helper.Failed)
			case "close-window":
				close(m.closed)
			case "hang-up":
				return
			case "deaf":
				select {}
			case "print":
				fmt.Fprint(m.console, rest)
			case "identity":
				fmt.Fprintln(guest, m.identity)
			case "env":
				fmt.Fprintln(guest, os.Environ())
			default:
				fmt.Fprintln(guest, lines.Text())
			}
		}
		_ = call("Disconnected")
	}()
	return host, nil
}

type fakeSaver struct{ *fakeMachine }

func (fakeSaver) CheckSaving() error { return call("CheckSaving") }

func (m fakeSaver) Save(path string) error {
	if err := os.WriteFile(path, []byte(m.identity), 0o644); err != nil {
		return err
	}
	return m.change("Save", helper.Paused, helper.Paused)
}

func (m fakeSaver) Restore(path string) error {
	if identity, _ := os.ReadFile(path); string(identity) != m.identity {
		return &protocol.Error{Domain: protocol.DomainVZ, Code: codeRestore, Text: "invalid argument"}
	}
	return m.change("Restore", helper.Stopped, helper.Paused)
}
