// Package description says what a machine is made of, as plain data. It has no
// way to name a network adapter or a shared folder.
package description

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"belljar/hypervisor"
)

// AgentPort is the vsock port on which the agent listens.
const AgentPort = 770

// BootLine is what a Linux guest prints on its console each time it boots. The
// brackets set it apart from the kernel's command line, which asks for it.
const (
	BootLine = "[" + bootWord + "]"
	bootWord = "belljar-is-booting"
)

// identityFile holds a machine's identity, in its own folder.
const identityFile = "MachineIdentifier"

// Machine is one virtual machine. It has a console and a vsock device too.
type Machine struct {
	CPUs     int `json:"cpus"`
	MemoryMB int `json:"memory_mb"`
	// Identity is the file that holds the machine's identifier. It is made at the
	// first start.
	Identity string `json:"identity"`
	// Either Linux or Mac is set.
	Linux *Linux `json:"linux,omitempty"`
	Mac   *Mac   `json:"mac,omitempty"`
	Disks []Disk `json:"disks"`
}

// Linux is a guest whose kernel is booted directly. It has a source of randomness.
type Linux struct {
	Kernel  string `json:"kernel"`
	Initrd  string `json:"initrd"`
	Cmdline string `json:"cmdline"`
}

// Mac is a macOS guest. It has a display, a keyboard and a trackpad.
type Mac struct {
	HardwareModel    string `json:"hardware_model"`
	AuxiliaryStorage string `json:"auxiliary_storage"`
	Width            int    `json:"width"`
	Height           int    `json:"height"`
	// Window, if set, is the title of a window that shows the display.
	Window string `json:"window,omitempty"`
}

// Disk is a raw file on a virtio block device.
type Disk struct {
	Path string `json:"path"`
	// Serial is the name by which a Linux guest finds it.
	Serial   string `json:"serial,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Disposable lets the guest's flushes be ignored.
	Disposable bool `json:"disposable,omitempty"`
}

// Of describes the machine of a Spec. A macOS guest runs on the clone in its folder.
func Of(spec hypervisor.Spec) (Machine, error) {
	switch {
	case spec.OS == hypervisor.MacOS:
		m := OfBundle(spec.Dir, spec.CPUs, spec.MemoryMB)
		m.Mac.Width, m.Mac.Height = cmp.Or(spec.ScreenWidth, m.Mac.Width), cmp.Or(spec.ScreenHeight, m.Mac.Height)
		m.Mac.Window, m.Disks[0].Disposable = spec.Window, spec.Disposable
		return m, nil
	case spec.OS == hypervisor.Linux && spec.Kernel != nil:
		disks := []Disk{{Path: spec.Root, Serial: "root", ReadOnly: true}, {Path: spec.Scratch, Serial: "scratch", Disposable: spec.Disposable}}
		for i, path := range spec.Extra {
			disks = append(disks, Disk{Path: path, Serial: hypervisor.ExtraDisk(i), ReadOnly: true})
		}
		return Machine{
			CPUs: spec.CPUs, MemoryMB: spec.MemoryMB, Identity: filepath.Join(spec.Dir, identityFile),
			Linux: &Linux{
				Kernel: spec.Kernel.Image, Initrd: spec.Kernel.Initrd,
				Cmdline: spec.Kernel.Cmdline + " console=hvc0 belljar.platform=vz belljar.announce=" + bootWord,
			},
			Disks: disks,
		}, nil
	}
	return Machine{}, fmt.Errorf("vz boots Linux kernels and macOS bundles: %w", errors.ErrUnsupported)
}

// OfBundle describes a macOS guest that runs on, and writes to, the bundle in dir.
func OfBundle(dir string, cpus, memoryMB int) Machine {
	return Machine{
		CPUs: cpus, MemoryMB: memoryMB, Identity: filepath.Join(dir, identityFile),
		Mac: &Mac{
			HardwareModel: filepath.Join(dir, hypervisor.MacHardwareModel), AuxiliaryStorage: filepath.Join(dir, hypervisor.MacAuxiliaryStorage),
			Width: 1280, Height: 800,
		},
		Disks: []Disk{{Path: filepath.Join(dir, hypervisor.MacDisk)}},
	}
}

// Limits are the sizes that the framework allows on this Mac.
type Limits struct{ MinCPUs, MaxCPUs, MinMemoryMB, MaxMemoryMB int }

// Within returns the machine with its size brought within the limits.
func (m Machine) Within(l Limits) Machine {
	m.CPUs = min(max(m.CPUs, l.MinCPUs), l.MaxCPUs)
	m.MemoryMB = min(max(m.MemoryMB, l.MinMemoryMB), l.MaxMemoryMB)
	return m
}
