package sidecar

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"belljar/guest/agent"
	"belljar/guest/network"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// Set is the sidecars of a guest.
type Set struct {
	// Disk finds a disk's device by its name.
	Disk   func(name string) (string, error)
	Runner *process.Runner
	// Gate carries a connection to the host, and Trust is what the host last said of that gate.
	Gate  network.Relay
	Trust func() wire.Network

	mu     sync.Mutex
	byName map[string]*sidecar
	// began is when the latest was started.
	began time.Time
}

type sidecar struct {
	space   namespace
	network *network.Network // It works for as long as it is kept.
}

// Start serves wire.OpSidecar.
func (s *Set) Start(_ context.Context, req wire.Sidecar) error {
	o := order{Sidecar: req, Trust: s.Trust()}
	for _, name := range append([]string{"scratch"}, req.Disks...) {
		device, err := s.Disk(name)
		if err != nil {
			return err
		}
		o.Devices = append(o.Devices, device)
	}
	car := new(sidecar)
	var err error
	if car.space, err = newNamespace(); err != nil {
		return err
	}
	if err := car.space.do(func() (err error) { car.network, err = network.StartApart(s.Relay); return err }); err != nil {
		return err
	}
	s.mu.Lock()
	if s.byName == nil {
		s.byName = map[string]*sidecar{}
	}
	s.byName[req.Exec.ID], s.began = car, time.Now()
	s.mu.Unlock()
	return s.spawn(car.space, o)
}

// spawn starts this program again as the sidecar's process 1, and returns once that
// has become the sidecar's command.
func (s *Set) spawn(space namespace, o order) error {
	failures, failure, err := os.Pipe()
	if err != nil {
		return err
	}
	defer failures.Close()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"belljar-guest", Argument}, Env: []string{}, ExtraFiles: []*os.File{failure},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS},
	}
	job := o.Exec
	if job.Stdin, err = json.Marshal(o); err == nil {
		err = space.do(func() error { _, err := s.Runner.SpawnPrepared(cmd, job); return err })
	}
	if err := errors.Join(err, failure.Close()); err != nil {
		return err
	}
	said, err := io.ReadAll(failures)
	if len(said) > 0 {
		return errors.New(string(bytes.TrimSpace(said)))
	}
	return err
}

// Dial connects to a port of a sidecar's localhost, or of the guest's own.
func (s *Set) Dial(to wire.Endpoint) (conn *net.TCPConn, err error) {
	if to.Sidecar == "" {
		return agent.DialLocal(to)
	}
	s.mu.Lock()
	car := s.byName[to.Sidecar]
	s.mu.Unlock()
	if car == nil {
		return nil, wire.Errorf(wire.NotReady, "The sidecar %s does not run.", to.Sidecar)
	}
	doErr := car.space.do(func() error { conn, err = agent.DialLocal(to); return nil })
	return conn, cmp.Or(doErr, err)
}
