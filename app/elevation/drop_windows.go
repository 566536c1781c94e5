package elevation

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/app/fault"
	"belljar/hypervisor/winhost"
)

// droppedMark keeps a copy that is still elevated from starting another.
const droppedMark = "BELLJAR_DROPPED_ELEVATION"

var createRestrictedToken = windows.NewLazySystemDLL("advapi32.dll").NewProc("CreateRestrictedToken")

// Drop does nothing in an ordinary process. In an elevated one it runs the same
// command without those rights, and returns its exit status. That serves an
// account without UAC too, which has no ordinary token to go back to.
func Drop() (status int, ran bool, err error) {
	if !winhost.Elevated() {
		return 0, false, nil
	}
	if os.Getenv(droppedMark) != "" {
		err = errors.New("the rights are still there")
	} else if status, err = rerun(); err == nil {
		return status, true, nil
	}
	return 0, false, fault.New(fault.Forbidden, "Belljar does not run as an administrator, and could not give up those rights.").
		WithHint("Start it from an ordinary terminal or from the tray.").WithCause(err)
}

func rerun() (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	token, err := ordinaryToken()
	if err != nil {
		return 0, err
	}
	defer token.Close()
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), droppedMark+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Token: syscall.Token(token)}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	release, err := winhost.Tie(cmd.Process.Pid)
	if err != nil {
		return 0, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	defer release()
	_ = cmd.Wait() // It shares this console, so a Ctrl-C reaches it too.
	return cmd.ProcessState.ExitCode(), nil
}

// ordinaryToken is this process's, without Administrators and its privileges.
func ordinaryToken() (token windows.Token, err error) {
	const disableMaxPrivilege, luaToken = 1, 4
	var own windows.Token
	access := uint32(windows.TOKEN_DUPLICATE | windows.TOKEN_QUERY | windows.TOKEN_ASSIGN_PRIMARY | windows.TOKEN_ADJUST_DEFAULT)
	if err := windows.OpenProcessToken(windows.CurrentProcess(), access, &own); err != nil {
		return 0, err
	}
	defer own.Close()
	administrators, err := windows.CreateWellKnownSid(windows.WinBuiltinAdministratorsSid)
	if err != nil {
		return 0, err
	}
	disable := windows.SIDAndAttributes{Sid: administrators}
	ok, _, err := createRestrictedToken.Call(uintptr(own), disableMaxPrivilege|luaToken,
		1, uintptr(unsafe.Pointer(&disable)), 0, 0, 0, 0, uintptr(unsafe.Pointer(&token)))
	if uint32(ok) == 0 {
		return 0, err
	}
	if err := errors.Join(lowerIntegrity(token), admitUser(token)); err != nil {
		return 0, errors.Join(err, token.Close())
	}
	return token, nil
}

func lowerIntegrity(token windows.Token) error {
	medium, err := windows.CreateWellKnownSid(windows.WinMediumLabelSid)
	if err != nil {
		return err
	}
	label := windows.Tokenmandatorylabel{Label: windows.SIDAndAttributes{Sid: medium, Attributes: windows.SE_GROUP_INTEGRITY}}
	return windows.SetTokenInformation(token, windows.TokenIntegrityLevel, (*byte)(unsafe.Pointer(&label)), label.Size())
}

// admitUser lets the process open what it makes, which an elevated token leaves
// to Administrators.
func admitUser(token windows.Token) error {
	user, err := winhost.User()
	if err != nil {
		return err
	}
	descriptor, err := windows.SecurityDescriptorFromString("D:(A;;GA;;;SY)(A;;GA;;;" + user.String() + ")")
	if err != nil {
		return err
	}
	acl, _, err := descriptor.DACL()
	if err != nil {
		return err
	}
	return windows.SetTokenInformation(token, windows.TokenDefaultDacl, (*byte)(unsafe.Pointer(&acl)), uint32(unsafe.Sizeof(acl)))
}
