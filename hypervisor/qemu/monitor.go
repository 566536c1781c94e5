package qemu

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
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
	poweredOff bool // written by the goroutine that reads events
}

func newMonitor(diskFull func()) *monitor { return &monitor{diskFull: diskFull} }

// connect waits for QEMU to make its socket, unless it exits first.
func (m *monitor) connect(dir string, exited <-chan struct{}) error {
	for withSocketPath(dir, monitorSocket, m.open) != nil {
		select {
		case <-exited:
			return errExited
		case <-time.After(5 * time.Millisecond):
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
		for e := range events {
			switch {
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
func (m *monitor) run(ctx context.Context, name string) error {
	command, err := json.Marshal(qmp.Command{Execute: name})
	if err != nil {
		return err
	}
	result := make(chan error, 1)
	go func() {
		_, err := m.socket.Run(command)
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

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
