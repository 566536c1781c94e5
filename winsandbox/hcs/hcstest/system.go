package hcstest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/google/uuid"

	"belljar/winsandbox/hcs"
)

type state int

const (
	absent state = iota
	created
	running
	paused
)

type system struct {
	id, runtimeID string
	document      Document
	state         state
	vm            VM
}

type handle struct {
	*system
	callback func(hcs.EventType, string)
}

// open needs h.mu, as do the other unexported methods.
func (h *Host) open(s *system) hcs.System {
	h.last++
	h.handles[hcs.System(h.last)] = &handle{system: s}
	return hcs.System(h.last)
}

// CreateComputeSystem implements hcs.Service.
func (h *Host) CreateComputeSystem(id, document string, op hcs.Operation) (opened hcs.System, err error) {
	err = h.enter("CreateComputeSystem", func() error {
		s := &system{id: id, runtimeID: uuid.NewString()}
		opened = h.open(s)
		return h.begin(op, func() (string, error) {
			if err := h.check(document, "ComputeSystem"); err != nil {
				return "", err
			}
			s.document.Text = document
			switch err := json.Unmarshal([]byte(document), &s.document); {
			case err != nil || s.document.VirtualMachine.ComputeTopology.Memory.SizeInMB%2 != 0:
				return "", h.breach("the size of the memory is odd, or: %v", err)
			case h.systems[id] != nil:
				return "", hcs.HRESULT(0x8037010F)
			case h.isOpen(s):
				s.state, h.systems[id] = created, s
			}
			return "", nil
		})
	})
	return opened, err
}

// OpenComputeSystem implements hcs.Service.
func (h *Host) OpenComputeSystem(id string) (opened hcs.System, err error) {
	err = h.enter("OpenComputeSystem", func() error {
		if h.systems[id] == nil {
			return hcs.ErrNotFound
		}
		opened = h.open(h.systems[id])
		return nil
	})
	return opened, err
}

// SetComputeSystemCallback implements hcs.Service.
func (h *Host) SetComputeSystemCallback(opened hcs.System, callback func(hcs.EventType, string)) error {
	return h.enter("SetComputeSystemCallback", func() error {
		handle := h.handles[opened]
		if handle == nil || handle.callback != nil || handle.state != created {
			return h.breach("a callback must be set once, between create and start")
		}
		handle.callback = callback
		return nil
	})
}

// on begins work on a system. With no optionsType, options are reserved.
func (h *Host) on(call string, opened hcs.System, op hcs.Operation, options, optionsType string, work func(*system) (string, error)) error {
	return h.enter(call, func() error {
		handle := h.handles[opened]
		if handle == nil || options != "" && (optionsType == "" || h.check(options, optionsType) != nil) {
			return h.breach("%s with a closed handle, or the options %q", call, options)
		}
		return h.begin(op, func() (string, error) {
			if handle.state == absent {
				return "", hcs.ErrAlreadyStopped
			}
			return work(handle.system)
		})
	})
}

// GetComputeSystemProperties implements hcs.Service.
func (h *Host) GetComputeSystemProperties(opened hcs.System, op hcs.Operation, query string) error {
	return h.on("GetComputeSystemProperties", opened, op, query, "", func(s *system) (string, error) {
		return fmt.Sprintf(`{"Id":%q,"SystemType":"VirtualMachine","RuntimeId":%q}`, s.id, s.runtimeID), nil
	})
}

// StartComputeSystem implements hcs.Service.
func (h *Host) StartComputeSystem(opened hcs.System, op hcs.Operation, options string) error {
	return h.on("StartComputeSystem", opened, op, options, "", func(s *system) (string, error) {
		if s.state != created {
			return "", h.breach("a machine is started twice")
		}
		if err := h.checkFiles(s); err != nil {
			return "", err
		}
		vm, err := h.Power(s.document)
		if err != nil {
			return err.Error(), hcs.HRESULT(0x80370100)
		}
		s.vm, s.state = vm, running
		go func() {
			exitType := vm.Wait()
			h.mu.Lock()
			defer h.mu.Unlock()
			h.remove(s, exitType)
		}()
		return "", nil
	})
}

// PauseComputeSystem implements hcs.Service.
func (h *Host) PauseComputeSystem(opened hcs.System, op hcs.Operation, options string) error {
	return h.on("PauseComputeSystem", opened, op, options, "PauseOptions", change(running, paused))
}

// ResumeComputeSystem implements hcs.Service.
func (h *Host) ResumeComputeSystem(opened hcs.System, op hcs.Operation, options string) error {
	return h.on("ResumeComputeSystem", opened, op, options, "", change(paused, running))
}

func change(from, to state) func(*system) (string, error) {
	return func(s *system) (string, error) {
		if s.state != from {
			return "", hcs.ErrInvalidState
		}
		s.state = to
		return "", s.vm.SetPaused(to == paused)
	}
}

// TerminateComputeSystem implements hcs.Service.
func (h *Host) TerminateComputeSystem(opened hcs.System, op hcs.Operation, options string) error {
	return h.on("TerminateComputeSystem", opened, op, options, "", func(s *system) (string, error) {
		h.remove(s, "ForcedExit")
		return "", nil
	})
}

// CloseComputeSystem implements hcs.Service.
func (h *Host) CloseComputeSystem(opened hcs.System) {
	h.mu.Lock()
	defer h.mu.Unlock()
	handle := h.handles[opened]
	if handle == nil {
		_ = h.breach("a handle is closed twice")
		return
	}
	delete(h.handles, opened)
	if handle.document.ShouldTerminateOnLastHandleClosed && !h.isOpen(handle.system) {
		h.remove(handle.system, "ForcedExit")
	}
}

func (h *Host) isOpen(s *system) bool {
	for _, handle := range h.handles {
		if handle.system == s {
			return true
		}
	}
	return false
}

func (h *Host) remove(s *system, exitType string) {
	if s.state == absent {
		return
	}
	if s.vm != nil {
		s.vm.Kill()
		s.vm.Wait()
	}
	s.state = absent
	delete(h.systems, s.id)
	for _, handle := range h.handles {
		// Under h.mu, a callback that calls the service never returns.
		if handle.system == s && handle.callback != nil {
			handle.callback(hcs.EventExited, fmt.Sprintf(`{"Status":0,"ExitType":%q}`, exitType))
		}
	}
}

// Send gives every callback an event.
func (h *Host) Send(event hcs.EventType, data string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, handle := range h.handles {
		if handle.callback != nil {
			handle.callback(event, data)
		}
	}
}

var errNobodyListens = errors.New("nobody listens there")

// DialSocket implements hcs.Host.
func (h *Host) DialSocket(ctx context.Context, runtimeID, service string) (stream io.ReadWriteCloser, err error) {
	var vm VM
	err = h.enter("DialSocket", func() error {
		for _, s := range h.systems {
			if s.runtimeID != runtimeID || s.state != running {
				continue
			}
			if !admitsUser(s.document.VirtualMachine.Devices.HvSocket.HvSocketConfig.ServiceTable[service].ConnectSecurityDescriptor) {
				return hcs.ErrAccessDenied
			}
			vm = s.vm
			return nil
		}
		return errNobodyListens
	})
	if err != nil {
		return nil, err
	}
	return vm.Dial(ctx, service)
}

// DialPipe implements hcs.Host.
func (h *Host) DialPipe(_ context.Context, name string) (console io.ReadCloser, err error) {
	err = h.enter("DialPipe", func() error {
		for _, s := range h.systems {
			if s.vm != nil && s.document.VirtualMachine.Devices.ComPorts["0"].NamedPipe == name {
				h.pipes++
				console = pipe{s.vm.Console(), sync.OnceFunc(func() {
					h.mu.Lock()
					defer h.mu.Unlock()
					h.pipes--
				})}
				return nil
			}
		}
		return errNobodyListens
	})
	return console, err
}

type pipe struct {
	io.ReadCloser
	closed func()
}

func (p pipe) Close() error {
	p.closed()
	return p.ReadCloser.Close()
}
