package elevation

import (
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// x/sys has only ShellExecute, which hands back no process to wait for.
var shellExecuteEx = windows.NewLazySystemDLL("shell32.dll").NewProc("ShellExecuteExW")

// executeInfo is a SHELLEXECUTEINFOW.
type executeInfo struct {
	size, mask                        uint32
	_                                 windows.HWND
	verb, file, parameters, directory *uint16
	show                              int32
	_                                 [4]uintptr // hInstApp, lpIDList, lpClass, hkeyClass
	_                                 uint32     // dwHotKey
	_                                 windows.Handle
	process                           windows.Handle
}

// Run runs a program as an administrator, with no window, once Windows has asked
// for permission. A refusal is windows.ERROR_CANCELLED.
func Run(program string, args []string) (status uint32, err error) {
	const noCloseProcess, noAsync, noErrorDialog = 0x40, 0x100, 0x400
	file, fileErr := windows.UTF16PtrFromString(program)
	parameters, parametersErr := windows.UTF16PtrFromString(windows.ComposeCommandLine(args))
	if err := errors.Join(fileErr, parametersErr); err != nil {
		return 0, err
	}
	// The shell may need COM on the calling thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if windows.CoInitializeEx(0, windows.COINIT_APARTMENTTHREADED|windows.COINIT_DISABLE_OLE1DDE) == nil {
		defer windows.CoUninitialize()
	}
	info := executeInfo{
		mask: noCloseProcess | noAsync | noErrorDialog, verb: windows.StringToUTF16Ptr("runas"), file: file, parameters: parameters, show: windows.SW_HIDE,
	}
	info.size = uint32(unsafe.Sizeof(info))
	if ok, _, err := shellExecuteEx.Call(uintptr(unsafe.Pointer(&info))); uint32(ok) == 0 {
		return 0, err
	}
	defer func() { _ = windows.CloseHandle(info.process) }()
	if _, err := windows.WaitForSingleObject(info.process, windows.INFINITE); err != nil {
		return 0, err
	}
	err = windows.GetExitCodeProcess(info.process, &status)
	return status, err
}
