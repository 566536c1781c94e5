package qemu

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

const supported = true

// socketPathBytes is the most that a sockaddr_un holds.
const socketPathBytes = 107

var getCapability = windows.NewLazySystemDLL("WinHvPlatform.dll").NewProc("WHvGetCapability")

// probeHardware adds WHPX to the status, or the reason why it cannot be used.
func probeHardware(status *hypervisor.Status) {
	status.Version += fmt.Sprintf(" on Windows build %d", windows.RtlGetVersion().BuildNumber)
	if !hasWHPX() {
		status.Detail, status.Hint = "Windows Hypervisor Platform does not answer.", "Restart, then run `belljar doctor`."
		if obstacle := winhost.Read().Diagnose(winhost.HypervisorPlatform); obstacle != nil {
			status.Detail, status.Hint = obstacle.Detail, obstacle.Hint
		}
		return
	}
	status.Accelerators = append(status.Accelerators, hypervisor.Accelerator{Name: whpx, HardwareIsolated: true, NeedsProof: true})
	if runtime.GOARCH == "amd64" {
		status.Accelerators = append(status.Accelerators, hypervisor.Accelerator{Name: whpxUserspace, HardwareIsolated: true, NeedsProof: true})
	}
}

func hasWHPX() bool {
	const hypervisorPresent = 0
	if getCapability.Find() != nil {
		return false
	}
	var present uint32
	result, _, _ := getCapability.Call(hypervisorPresent, uintptr(unsafe.Pointer(&present)), unsafe.Sizeof(present), 0)
	return uint32(result) == 0 && present != 0
}

func locate(b board) string { return winhost.FindQEMU(b.program) }

func installHint(board) string { return winhost.UseQEMU }

// hostPath prefers a path's short name, as QEMU can lose what is not ASCII from
// its command line, and takes no long path.
func hostPath(path string) string {
	long, err := windows.UTF16PtrFromString(winhost.LongPath(path))
	if err != nil {
		return path
	}
	var short [windows.MAX_PATH]uint16
	n, err := windows.GetShortPathName(long, &short[0], windows.MAX_PATH)
	if err != nil || n >= windows.MAX_PATH {
		return path
	}
	return strings.TrimPrefix(strings.Replace(windows.UTF16ToString(short[:]), `\\?\UNC`, `\`, 1), `\\?\`)
}

// startTied has Windows kill QEMU with its parent. A hidden console of its own
// keeps a Ctrl-C from reaching it before the guest has been shut down.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	// Given NUL for its console's input, QEMU would read it without a pause.
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if release, err = winhost.Tie(cmd.Process.Pid); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return release, nil
}

// withSocketPath calls use with the shortest path to a socket.
func withSocketPath(dir, name string, use func(path string) error) error {
	path := filepath.Join(hostPath(dir), name)
	if len(path) > socketPathBytes {
		return &hypervisor.Failure{
			Detail: "The path of Belljar's home is too long for QEMU.", Hint: "Set BELLJAR_HOME to a path of 60 characters at most.",
			Cause: fmt.Errorf("%s has over %d bytes", path, socketPathBytes),
		}
	}
	return use(path)
}
