package qemu

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"belljar/hypervisor"
)

const supported = true

// probeHardware adds KVM to the status, or the reason why it cannot be used.
func probeHardware(status *hypervisor.Status) {
	var host unix.Utsname
	if unix.Uname(&host) == nil {
		status.Version += " on Linux " + unix.ByteSliceToString(host.Release[:])
	}
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	switch {
	case err == nil:
		_ = device.Close()
		status.Accelerators = append(status.Accelerators, hypervisor.Accelerator{Name: kvm, HardwareIsolated: true, NeedsProof: true})
	case errors.Is(err, fs.ErrPermission):
		status.Detail = "You are not allowed to use KVM."
		status.Hint = "Run `sudo usermod -aG kvm $USER`, then sign out and in."
	default:
		status.Detail = "This computer does not offer KVM."
		status.Hint = "Turn on virtualization in its firmware settings or, in a virtual machine, nested virtualization."
	}
}

func locate(b board) string { return b.program }

func installHint(b board) string {
	return "Install it. On Debian and Ubuntu: `sudo apt install " + b.debianPackage + "`."
}

func hostPath(path string) string { return path }

// startTied has the kernel kill QEMU with its parent. Its own process group
// keeps a Ctrl-C from reaching it before the guest has been shut down.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	return func() {}, cmd.Start()
}

// withSocketPath calls use with a short path to a socket, however long dir is.
func withSocketPath(dir, name string, use func(path string) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name))
}
