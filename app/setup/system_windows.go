package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"belljar/app/elevation"
	"belljar/app/fault"
	"belljar/hypervisor/winhost"
)

const (
	runOnceKey  = `Software\Microsoft\Windows\CurrentVersion\RunOnce`
	runOnceName = "Belljar set-up"
	qemuPackage = "SoftwareFreedomConservancy.QEMU"
	// wingetCancelled is APPINSTALLER_CLI_ERROR_INSTALL_CANCELLED_BY_USER.
	wingetCancelled = 0x8A15010C
)

type computer struct{ self, folder, resumeWith string }

// This returns this computer. After a restart, set-up goes on in the program
// resumeWith, or else in a terminal.
func This(resumeWith string) (System, Administrator, error) {
	self, selfErr := os.Executable()
	folder, folderErr := windows.GetSystemDirectory()
	c := computer{self, folder, resumeWith}
	return c, c, cmp.Or(selfErr, folderErr)
}

func (computer) Facts() winhost.Facts { return winhost.Reread() }

func (computer) HasQEMU() bool {
	return winhost.FindQEMU(map[string]string{"amd64": "qemu-system-x86_64", "arm64": "qemu-system-aarch64"}[runtime.GOARCH]) != ""
}

func (c computer) Elevate(changes Changes, undo bool) (restart bool, err error) {
	user, err := winhost.User()
	if err != nil {
		return false, err
	}
	status, err := elevation.Run(c.self, append([]string{ElevatedCommand}, elevatedArgs(changes, undo, user.String())...))
	switch {
	case errors.Is(err, windows.ERROR_CANCELLED):
		return false, ErrDeclined
	case err != nil:
		return false, fmt.Errorf("asking for an administrator's permission: %w", err)
	}
	return outcome(status)
}

func (computer) SetQEMU(ctx context.Context, installed bool) error {
	args := []string{"uninstall"}
	if installed {
		args = []string{"install", "--accept-package-agreements"}
	}
	cmd := exec.CommandContext(ctx, "winget", append(args, "--id", qemuPackage, "--exact", "--source", "winget", "--silent", "--accept-source-agreements")...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case uint32(cmd.ProcessState.ExitCode()) == wingetCancelled:
		return ErrDeclined
	default:
		return fault.New(fault.Unavailable, "winget could not %s QEMU.", args[0]).
			WithHint("Run `winget %s %s` to see why. winget comes with App Installer, from the Microsoft Store.", args[0], qemuPackage).WithCause(err)
	}
}

func (c computer) Resume(runtime string) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runOnceKey, registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	switch {
	case runtime == "":
		if err := key.DeleteValue(runOnceName); !errors.Is(err, registry.ErrNotExist) {
			return err
		}
		return nil
	case c.resumeWith != "":
		return key.SetStringValue(runOnceName, fmt.Sprintf(`"%s" --setup=%s`, c.resumeWith, runtime))
	}
	// The window stays open, for the outcome to be read.
	return key.SetStringValue(runOnceName, fmt.Sprintf(`"%s" /d /s /k ""%s" setup --runtime %s"`, filepath.Join(c.folder, "cmd.exe"), c.self, runtime))
}

func (c computer) DISM(args ...string) int {
	cmd := exec.Command(filepath.Join(c.folder, "dism.exe"), args...)
	cmd.Dir, cmd.SysProcAttr = c.folder, &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return code(err)
	}
	return cmd.ProcessState.ExitCode()
}

func (computer) SetMember(sid string, member bool) int {
	user, err := windows.StringToSid(sid)
	if err == nil {
		err = winhost.SetMember(user, member)
	}
	return code(err)
}

func code(err error) int {
	if errno, ok := errors.AsType[syscall.Errno](err); ok || err == nil {
		return int(errno)
	}
	return int(windows.ERROR_GEN_FAILURE)
}
