package qemu

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-qemu/qmp"
)

var errExited = errors.New("QEMU has exited")

// monitor is the QMP connection to one process.
type monitor struct {
	diskFull func()

	mu         sync.Mutex // held while connecting
	socket     *qmp.SocketMonitor
	events     sync.WaitGroup
	halts      atomic.Int64 // microseconds
	poweredOff bool         // written by the goroutine that reads events
}

func newMonitor(diskFull func()) *monitor { return &monitor{diskFull: diskFull} }

// connect waits for QEMU to make its socket, unless it exits first.
func (m *monitor) connect(dir string, exited <-chan struct{}) error {
	for withSocketPath(dir, monitorSocket, m.open) != nil {
		select {
		case <-exited:
			return errExited
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

func (m *monitor) open(path string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	socket, err := qmp.NewSocketMonitor("unix", path, time.Second)
	if err != nil {
		return err
	}
	if err := socket.Connect(); err != nil {
		return errors.Join(err, socket.Disconnect())
	}
	events, err := socket.Events(context.Background())
	if err != nil {
		return errors.Join(err, socket.Disconnect())
	}
	m.socket = socket
	m.events.Go(func() {
		var haltedAt int64
		for e := range events {
			switch at := e.Timestamp.Seconds*1e6 + e.Timestamp.Microseconds; {
			case e.Event == "STOP":
				haltedAt = at
			case e.Event == "RESUME" && haltedAt != 0:
				m.halts.Add(at - haltedAt)
			case e.Event == "SHUTDOWN":
				m.poweredOff = e.Data["guest"] == true
			case e.Event == "BLOCK_IO_ERROR" && e.Data["action"] == "stop":
				m.diskFull()
			}
		}
	})
	return nil
}

// run sends a command that has no arguments.
func (m *monitor) run(ctx context.Context, name string) error { return m.ask(ctx, name, nil, nil) }

type arguments map[string]any

// ask sends a command, and decodes its answer into result unless that is nil.
func (m *monitor) ask(ctx context.Context, name string, args, result any) error {
	command, err := json.Marshal(qmp.Command{Execute: name, Args: args})
	if err != nil {
		return err
	}
	var answer []byte
	answered := make(chan error, 1)
	go func() {
		var err error
		answer, err = m.socket.Run(command)
		answered <- err
	}()
	select {
	case err := <-answered:
		if err != nil || result == nil {
			return err
		}
		return json.Unmarshal(answer, &struct{ Return any }{result})
	case <-ctx.Done():
		return ctx.Err()
	}
}

// state is QEMU's word for what the machine is doing, such as "running".
func (m *monitor) state(ctx context.Context) (string, error) {
	var answer struct{ Status string }
	err := m.ask(ctx, "query-status", nil, &answer)
	return answer.Status, err
}

// haltedFor adds up the halts of the guest's processors that have ended.
func (m *monitor) haltedFor() time.Duration { return time.Duration(m.halts.Load()) * time.Microsecond }

// finish reads the last events of a process that has exited, and reports
// whether the guest powered itself off.
func (m *monitor) finish() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.socket == nil {
		return false
	}
	// The events end by themselves, unless the library is stuck handing over a
	// read error, which only Disconnect takes.
	stuck := time.AfterFunc(200*time.Millisecond, func() { _ = m.socket.Disconnect() })
	m.events.Wait()
	if stuck.Stop() {
		_ = m.socket.Disconnect()
	}
	return m.poweredOff
}
