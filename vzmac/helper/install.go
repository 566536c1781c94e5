//go:build unix

package helper

import (
	"os"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
	"belljar/vzmac/description"
)

const mib = 1 << 20

// install makes a bundle. The machine that it installs on has an identity for
// that long only, as each clone gets its own.
func (h *helper) install(installer Installer, install hypervisor.MacInstall, progress func(float64)) error {
	image, model, err := installer.LoadRestoreImage(install.IPSW)
	if err != nil {
		return err
	}
	d := description.OfBundle(install.Bundle, max(install.CPUs, image.MinCPUs), max(install.MemoryMB, image.MinMemoryMB))
	if err := os.WriteFile(d.Mac.HardwareModel, model, 0o600); err != nil {
		return err
	}
	if err := installer.CreateAuxiliaryStorage(d.Mac.AuxiliaryStorage, model); err != nil {
		return err
	}
	if err := disk.EnsureRaw(d.Disks[0].Path, (install.DiskBytes+mib-1)/mib*mib); err != nil {
		return err
	}
	identity, err := h.framework.NewIdentity(d)
	if err != nil {
		return err
	}
	m, err := h.framework.NewMachine(d.Within(h.framework.Limits()), identity, os.Stdout)
	if err != nil {
		return err
	}
	// The framework forbids stopping a machine under the installer.
	if err := installer.Install(h.life, m, install.IPSW, progress); err != nil {
		return err
	}
	if m.State() == Active {
		return m.Stop()
	}
	return nil
}
