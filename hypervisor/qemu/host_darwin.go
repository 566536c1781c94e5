package qemu

import (
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"belljar/hypervisor"
)

const supported = true

// probeHardware adds HVF to the status, or the reason why it cannot be used. It
// needs proof, as a QEMU that lacks the hypervisor entitlement fails only at its start.
func probeHardware(status *hypervisor.Status) {
	if build, err := unix.Sysctl("kern.osversion"); err == nil {
		status.Version += " on macOS build " + build
	}
	if on, err := unix.SysctlUint32("kern.hv_support"); err != nil || on != 1 {
		status.Detail, status.Hint = "This Mac does not offer its hypervisor, perhaps because it is a virtual machine.", "Run Belljar on the Mac itself."
		return
	}
	status.Accelerators = append(status.Accelerators, hypervisor.Accelerator{Name: hvf, HardwareIsolated: true, NeedsProof: true})
}

// locate also looks where Homebrew and MacPorts install, which is not on the
// PATH of a program that the Finder has started.
func locate(b board) string {
	for _, dir := range []string{"", "/opt/homebrew/bin", "/usr/local/bin", "/opt/local/bin"} {
		if path, err := exec.LookPath(filepath.Join(dir, b.program)); err == nil {
			return path
		}
	}
	return b.program
}

func installHint(board) string {
	return "The runtime vz does without it. To have both, run `brew install qemu`."
}

func hostPath(path string) string { return path }

func startTied(cmd *exec.Cmd) (release func(), err error) { return startWatched(cmd) }

func withSocketPath(dir, name string, use func(path string) error) error {
	return withLink(dir, name, use)
}
