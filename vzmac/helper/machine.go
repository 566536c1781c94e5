//go:build unix

package helper

import (
	"errors"
	"io/fs"
	"log"
	"os"

	"github.com/moby/sys/atomicwriter"

	"belljar/vzmac/description"
	"belljar/vzmac/protocol"
)

var errNoSaving = protocol.Errorf(protocol.CodeUnsupported, "only Apple silicon saves machines")

func (h *helper) started() (Machine, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.machine == nil {
		return nil, errors.New("no machine has been started")
	}
	return h.machine, nil
}

func (h *helper) assemble(d description.Machine) (Machine, error) {
	identity, err := os.ReadFile(d.Identity)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(identity) == 0 {
		if identity, err = h.framework.NewIdentity(d); err == nil {
			err = atomicwriter.WriteFile(d.Identity, identity, 0o600)
		}
	}
	if err != nil {
		return nil, err
	}
	return h.framework.NewMachine(d.Within(h.framework.Limits()), identity, os.Stdout)
}

// start boots a machine, or restores it from a saved state.
func (h *helper) start(d description.Machine, state string) (saves bool, err error) {
	m, err := h.assemble(d)
	if err != nil {
		return false, err
	}
	if state == "" {
		err = m.Start()
	} else {
		err = restore(m, state)
	}
	if err != nil {
		return false, err
	}
	h.mu.Lock()
	h.machine = m
	h.mu.Unlock()
	go h.watch(m)
	if d.Mac != nil && d.Mac.Window != "" {
		h.mainThread <- func() { h.show(m, *d.Mac) }
	}
	saver, saves := m.(Saver)
	if saves {
		if err := saver.CheckSaving(); err != nil {
			log.Print("this machine cannot be saved: ", err)
			return false, nil
		}
	}
	return saves, nil
}

func restore(m Machine, state string) error {
	var err error = errNoSaving
	if saver, ok := m.(Saver); ok {
		err = saver.Restore(state)
	}
	if err == nil {
		err = m.Resume()
	}
	if err != nil {
		failure := *coded(err)
		failure.Restoring = true
		return &failure
	}
	return nil
}

// watch ends the process with the machine.
func (h *helper) watch(m Machine) {
	for ; ; m.AwaitChange() {
		switch m.State() {
		case Stopped:
			h.exit(protocol.ExitPoweredOff)
		case Failed:
			log.Print("the framework reports an internal error")
			h.exit(protocol.ExitFailed)
		}
	}
}

func (h *helper) show(m Machine, mac description.Mac) {
	if err := m.Show(mac.Window, mac.Width, mac.Height); err != nil {
		log.Print("showing the window: ", err)
		h.exit(protocol.ExitFailed)
	}
	// The window also closes when the machine ends, which is for watch to report.
	if state := m.State(); state == Active || state == Paused {
		h.exit(protocol.ExitClosed)
	}
}

// setPaused can be repeated, which the framework would refuse.
func (h *helper) setPaused(paused bool) error {
	m, err := h.started()
	switch {
	case err != nil || paused == (m.State() == Paused):
		return err
	case paused:
		return m.Pause()
	}
	return m.Resume()
}

func (h *helper) save(path string) error {
	if err := h.setPaused(true); err != nil {
		return err
	}
	saver, ok := h.machine.(Saver)
	if !ok {
		return errNoSaving
	}
	return saver.Save(path)
}
