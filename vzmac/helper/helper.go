//go:build unix

// Package helper is the program belljar-vz, but for its calls to the framework.
// One process runs one machine, and ends with it or with the back end.
package helper

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/vzmac/protocol"
)

// stopTimeout is how long the framework gets to stop a machine. The end of the
// process stops it too, only less promptly.
const stopTimeout = 3 * time.Second

type helper struct {
	framework Framework
	// life ends when the back end has gone.
	life context.Context
	// mainThread takes what must run there.
	mainThread chan func()

	// control is held through each call but a dial.
	control sync.Mutex
	// lock is open for good, as closing it would unlock it.
	lock *os.File

	mu      sync.Mutex
	machine Machine
	// guest is the one connection to the agent.
	guest io.Closer
}

// Main serves the back end, and ends the process. It must be called on the main thread.
func Main(framework Framework) {
	log.SetFlags(0)
	file := os.NewFile(protocol.SocketFD, "back end")
	conn, err := net.FileConn(file)
	if err != nil {
		log.Fatal("belljar-vz is a part of Belljar, which starts it. Run `belljar` instead.")
	}
	_ = file.Close()
	session, err := yamux.Server(conn, protocol.Multiplexing())
	if err != nil {
		log.Fatal(err)
	}
	life, end := context.WithCancel(context.Background())
	h := &helper{framework: framework, life: life, mainThread: make(chan func(), 1)}
	go func() {
		for {
			stream, err := session.Accept()
			if err != nil {
				break
			}
			go func() {
				h.serve(stream)
				// Deferred, this would have the back end stop a helper that is printing its panic.
				_ = stream.Close()
			}()
		}
		end()
		h.exit(protocol.ExitStopped)
	}()
	for run := range h.mainThread {
		run()
	}
}

// exit stops the machine, once any call has ended, and then the process.
func (h *helper) exit(status int) {
	time.AfterFunc(stopTimeout, func() { os.Exit(status) })
	h.control.Lock()
	if m, err := h.started(); err == nil && (m.State() == Active || m.State() == Paused) {
		if err := m.Stop(); err != nil {
			log.Print("stopping: ", err)
		}
	}
	os.Exit(status)
}

func (h *helper) serve(stream net.Conn) {
	var request protocol.Request
	if err := json.NewDecoder(stream).Decode(&request); err != nil {
		return
	}
	if request.Op == protocol.OpDial {
		h.relay(stream)
		return
	}
	reply, err := h.do(request, func(fraction float64) { _ = protocol.Send(stream, protocol.Reply{Progress: &fraction}) })
	reply.Error = coded(err)
	_ = protocol.Send(stream, reply)
}

func (h *helper) do(r protocol.Request, progress func(float64)) (reply protocol.Reply, err error) {
	if r.Version != protocol.Version {
		return reply, protocol.Errorf(protocol.CodeWrongVersion, "the helper speaks version %d, not %d", protocol.Version, r.Version)
	}
	h.control.Lock()
	defer h.control.Unlock()
	if r.Lock != "" {
		if h.lock, err = holdLock(r.Lock); err != nil {
			return reply, err
		}
	}
	installer, installs := h.framework.(Installer)
	switch {
	case r.Op == protocol.OpStart && r.Machine != nil:
		reply.Saves, err = h.start(*r.Machine, r.Path)
	case r.Op == protocol.OpPause:
		err = h.setPaused(true)
	case r.Op == protocol.OpResume:
		err = h.setPaused(false)
	case r.Op == protocol.OpSave:
		err = h.save(r.Path)
	case r.Op == protocol.OpLatest && installs:
		reply.URL, err = installer.LatestRestoreImage()
	case r.Op == protocol.OpInspect && installs:
		reply.Image, _, err = installer.LoadRestoreImage(r.Path)
	case r.Op == protocol.OpInstall && installs && r.Install != nil:
		err = h.install(installer, *r.Install, progress)
	default:
		err = protocol.Errorf(protocol.CodeUnsupported, "this helper has no call %q", r.Op)
	}
	return reply, err
}

// coded gives an error the form in which it is sent.
func coded(err error) *protocol.Error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*protocol.Error](err); ok {
		return known
	}
	if errors.Is(err, syscall.ENOSPC) {
		return protocol.Errorf(protocol.CodeDiskFull, "%v", err)
	}
	return protocol.Errorf(protocol.CodeOther, "%v", err)
}

// holdLock takes a lock that the OS gives up with the process, and whose holder
// the back end can ask for.
func holdLock(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(f.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		_ = f.Close()
		return nil, protocol.Errorf(protocol.CodeInUse, "locking %s: %v", path, err)
	}
	return f, nil
}
