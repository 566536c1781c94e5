//go:build !linux

package qemu

import (
	"os/exec"
	"path/filepath"

	"belljar/hypervisor"
)

// supported is false where nothing would confine QEMU or end it with the daemon.
const supported = false

func probeHardware(*hypervisor.Status) {}

func tieToParent(*exec.Cmd) {}

func withSocketPath(dir, name string, use func(path string) error) error {
	return use(filepath.Join(dir, name))
}
