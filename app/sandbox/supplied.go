package sandbox

import (
	"cmp"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// windowsMemoryMB is the least that Windows Sandbox gets unless less is asked for.
const windowsMemoryMB = 4096

// The least that macOS gets unless less is asked for.
const macCPUs, macMemoryMB = 4, 4096

// withDefaults fills in what a request leaves out. macOS and the windows image need
// more than Linux, and the latter has no disk that could outlive the daemon.
func (m *Manager) withDefaults(req client.CreateRequest, config *settings.Config) (client.CreateRequest, error) {
	req.On = cmp.Or(req.On, local) // The API has dealt with default.on.
	if guest, _ := m.launcher.GuestOf(config.Defaults(req).Image); guest == hypervisor.MacOS {
		req.CPUs = cmp.Or(req.CPUs, max(min(macCPUs, settings.CPUs.In(config)), settings.DefaultCPUs.In(config)))
		req.MemoryMB = cmp.Or(req.MemoryMB, max(macMemoryMB, settings.DefaultMemoryMB.In(config)))
	}
	if config.Defaults(req).Image != string(hypervisor.Windows) {
		return config.Defaults(req), nil
	}
	if req.Persistent != nil && *req.Persistent {
		return req, fault.New(fault.Invalid, "The windows image cannot be persistent: Windows Sandbox discards its disk whenever it stops.").
			WithHint("Leave persistent out, or import a Windows disk of your own with `belljar image import`.")
	}
	req.Persistent = new(false)
	req.MemoryMB = cmp.Or(req.MemoryMB, max(windowsMemoryMB, settings.DefaultMemoryMB.In(config)))
	return config.Defaults(req), nil
}

// keepsItsDisk refuses a second boot of the windows image. On its empty disk, every
// shared file would look deleted, and that would replace the changes that are held.
func (r record) keepsItsDisk() error {
	if r.Image != string(hypervisor.Windows) {
		return nil
	}
	return fault.New(fault.Unsupported, "A Windows Sandbox cannot be started again: Windows discards its disk whenever it stops.").
		WithHint("Delete it and make a new one.")
}

// cannotExpire reports whether the sandbox should be suspended at its expiry, which
// its runtime cannot do. It runs on, as stopping would lose what suspending keeps.
// It needs m.mu.
func (s *Sandbox) cannotExpire() bool {
	return s.rec.OnExpire == settings.ExpireSuspend && s.run != nil && !s.run.machine.CanPause()
}

// noteScreen records the size of a screen that the guest's system chose.
func (s *Sandbox) noteScreen(r *run) {
	width, height := r.machine.Screen().Size()
	s.recordScreen(r, client.Screen{Width: width, Height: height})
}
