package tray

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"slices"
	"strings"

	"belljar/app/client"
)

// LinuxSetup is the SetupRunner of a Linux desktop. It installs QEMU with apt, and
// lets the user use KVM. pkexec asks for the password.
func LinuxSetup(ctx context.Context, _ string, apply bool) (*client.Setup, error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	return linuxHost{user: me.Username, kvm: kvmAccessOf(me)}.setUp(ctx, apply)
}

type kvmAccess int

const (
	kvmSettled  kvmAccess = iota // it opens, or no group would help
	kvmRefused                   // the user is not in its group
	kvmNextTime                  // the user is, but this session is older
)

func kvmAccessOf(me *user.User) kvmAccess {
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	if err == nil {
		_ = device.Close()
	}
	group, noGroup := user.LookupGroup("kvm")
	if !errors.Is(err, fs.ErrPermission) || noGroup != nil {
		return kvmSettled
	}
	if groups, _ := me.GroupIds(); slices.Contains(groups, group.Gid) {
		return kvmNextTime
	}
	return kvmRefused
}

type linuxHost struct {
	user string
	kvm  kvmAccess
}

var qemuFor = map[string]struct{ program, debianPackage string }{
	"amd64": {"qemu-system-x86_64", "qemu-system-x86"},
	"arm64": {"qemu-system-aarch64", "qemu-system-arm"},
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// setUp says ready if there is nothing that it could do. The doctor has the last word.
func (h linuxHost) setUp(ctx context.Context, apply bool) (*client.Setup, error) {
	status := &client.Setup{Runtime: "qemu", State: client.SetupReady}
	var commands []string
	if qemu, known := qemuFor[runtime.GOARCH]; known && !onPath(qemu.program) && onPath("apt-get") {
		status.Changes = append(status.Changes, "Install QEMU, the program that runs sandboxes, from your system's own software source. That needs the internet.")
		commands = append(commands, "apt-get install -y "+qemu.debianPackage)
	}
	if h.kvm == kvmRefused {
		status.Changes = append(status.Changes, "Let your account use the processor's help for sandboxes, by adding it to the group “kvm”.")
		commands = append(commands, `usermod -aG kvm "$1"`)
	}
	if len(commands) > 0 && !onPath("pkexec") {
		return &client.Setup{State: client.SetupReady}, nil
	}
	if len(commands) > 0 && !apply {
		status.State = client.SetupNeeded
		return status, nil
	}
	if status.Changes = nil; len(commands) > 0 {
		cmd := exec.CommandContext(ctx, "pkexec", "/bin/sh", "-c", strings.Join(commands, " && "), "sh", h.user)
		const dismissed, notAuthorised = 126, 127
		switch output, err := cmd.CombinedOutput(); {
		case err == nil:
		case slices.Contains([]int{dismissed, notAuthorised}, cmd.ProcessState.ExitCode()):
			status.State = client.SetupDeclined
			return status, nil
		default:
			return nil, fmt.Errorf("The change failed (%w). %s", err, output[max(0, len(output)-400):])
		}
	}
	if h.kvm != kvmSettled {
		status.State, status.Detail, status.Hint = client.SetupWaiting, "The change is made, and counts once this computer has been restarted.", "Restart it, and open Belljar again."
	}
	return status, nil
}
