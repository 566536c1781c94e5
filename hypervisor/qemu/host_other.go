//go:build !linux && !windows && !darwin

package qemu

import (
	"errors"
	"os/exec"
	"path/filepath"

	"belljar/hypervisor"
)

// supported is false where nothing would confine QEMU or end it with the daemon.
const supported = false

func probeHardware(*hypervisor.Status) {}

func locate(b board) string { return b.program }

func installHint(board) string { return "Install it." }

func hostPath(path string) string { return path }

func startTied(*exec.Cmd) (release func(), err error) { return nil, errors.ErrUnsupported }

func withSocketPath(dir, name string, use func(path string) error) error {
	return use(filepath.Join(dir, name))
}
