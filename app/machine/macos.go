package machine

import (
	"context"
	"sync/atomic"
)

// mac is what sets a macOS guest apart: its machine outlasts a reboot, and its
// keychain may refuse the gate's CA.
type mac struct {
	rejoined    chan struct{}
	refusesGate atomic.Bool
}

// renew leaves a macOS guest its secret. The back end introduces that one to the
// agent of each later boot, and the memory restores into no other sandbox.
func (m *Machine) renew(ctx context.Context) error {
	if m.mac != nil {
		return m.link.Reseed(ctx)
	}
	return m.link.Renew(ctx)
}

func (m *Machine) noteRejoined() {
	if m.mac == nil {
		return
	}
	m.link.Forget()
	m.clockWrong.Store(true)
	select {
	case m.mac.rejoined <- struct{}{}:
	default:
	}
}

// AwaitRejoin returns true once a new session has opened, perhaps to the agent of
// a new boot, which has been told nothing. It returns false if none ever will.
func (m *Machine) AwaitRejoin() bool {
	if m.mac == nil {
		return false
	}
	select {
	case <-m.mac.rejoined:
		return true
	case <-m.done:
		return false
	}
}

// CheckTrust finds out, for Warnings, what the guest has made of the gate's CA.
func (m *Machine) CheckTrust(ctx context.Context) {
	if m.mac == nil {
		return
	}
	if status, err := m.link.MacStatus(ctx); err == nil {
		m.mac.refusesGate.Store(status.GateRefusal != "")
	}
}

// Warnings say what does not work in the guest.
func (m *Machine) Warnings() []string {
	if m.mac == nil || !m.mac.refusesGate.Load() {
		return nil
	}
	return []string{"macOS refused to trust the gate's certificate, so Safari and other apps warn about sites that the gate opens. Commands are not affected."}
}
