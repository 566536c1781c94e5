//go:build darwin && cgo

package framework

import (
	"errors"
	"io"

	"github.com/Code-Hex/vz/v3"

	"belljar/vzmac/helper"
)

type machine struct {
	vm     *vz.VirtualMachine
	config *vz.VirtualMachineConfiguration
}

func (m *machine) Start() error  { return coded(m.vm.Start()) }
func (m *machine) Pause() error  { return coded(m.vm.Pause()) }
func (m *machine) Resume() error { return coded(m.vm.Resume()) }
func (m *machine) Stop() error   { return coded(m.vm.Stop()) }
func (m *machine) AwaitChange()  { <-m.vm.StateChangedNotify() }

func (m *machine) State() helper.State {
	// State is a copy, which an observer keeps up on the machine's queue. A call
	// that waits for that queue lets it catch up with a change that has just ended.
	if m.vm.CanResume() {
		return helper.Paused
	}
	switch m.vm.State() {
	case vz.VirtualMachineStateStopped:
		return helper.Stopped
	case vz.VirtualMachineStateError:
		return helper.Failed
	}
	return helper.Active
}

func (m *machine) Connect(port uint32) (io.ReadWriteCloser, error) {
	devices := m.vm.SocketDevices()
	if len(devices) == 0 {
		return nil, errors.New("the machine has no vsock device")
	}
	conn, err := devices[0].Connect(port)
	if err != nil {
		return nil, coded(err)
	}
	return conn, nil
}

func (m *machine) Show(title string, width, height int) error {
	return coded(m.vm.StartGraphicApplication(float64(width), float64(height), vz.WithWindowTitle(title)))
}
