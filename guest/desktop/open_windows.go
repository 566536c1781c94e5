package desktop

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/account"
	"belljar/guest/process"
	"belljar/guest/wire"
)

const browser = "msedge.exe"

// handOverPatience is how long the program that picks a file's app gets to fail.
const handOverPatience = 30 * time.Second

// apps have the names that they have in a Linux guest.
var apps = map[string]string{"browser": browser, "files": "explorer.exe", "editor": "notepad.exe", "terminal": "cmd.exe"}

var shellExecuteEx = windows.NewLazySystemDLL("shell32.dll").NewProc("ShellExecuteExW")

// open starts the app for a URL, a file or an app's name, as the Run dialog does.
// What it starts is in no job. It does not wait for a window.
func open(ctx context.Context, d *display, _ *process.Runner, target string) error {
	kind, value, err := Classify(strings.TrimSpace(target), apps, Exists)
	if err != nil {
		return err
	}
	file, arguments := value, ""
	if kind == URLTarget {
		file, arguments = browser, windows.EscapeArg(value)
	}
	d.YieldFocus()
	result := make(chan error, 1)
	go func() { result <- execute(file, arguments) }()
	select {
	case err = <-result:
	case <-time.After(handOverPatience): // Windows is asking something, on the screen.
	case <-ctx.Done():
	}
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case errors.Is(err, windows.ERROR_NO_ASSOCIATION):
		return wire.Errorf(wire.Invalid, "No app in the sandbox opens %s.", target)
	case missing && (kind == URLTarget || apps[strings.ToLower(target)] != ""):
		return wire.Errorf(wire.NotFound, "This Windows has no %s.", file)
	case missing:
		return NoSuchTarget(target)
	}
	return err
}

// execute keeps its thread, which then ends, as the shell needs COM set up on it.
func execute(file, arguments string) error {
	if strings.ContainsRune(file+arguments, 0) {
		return wire.Errorf(wire.Invalid, "The target has a NUL in it.")
	}
	runtime.LockOSThread()
	if windows.CoInitializeEx(0, windows.COINIT_APARTMENTTHREADED|windows.COINIT_DISABLE_OLE1DDE) == nil {
		defer windows.CoUninitialize()
	}
	const finishFirst, noErrorDialog = 0x100, 0x400
	info := &struct { // SHELLEXECUTEINFOW
		size, mask           uint32
		_, _                 uintptr
		file, arguments, dir *uint16
		show                 int32
		result               uintptr
		_                    [6]uintptr
	}{
		mask: finishFirst | noErrorDialog, show: windows.SW_SHOWNORMAL,
		file: windows.StringToUTF16Ptr(file), dir: windows.StringToUTF16Ptr(account.Home),
	}
	if info.size = uint32(unsafe.Sizeof(*info)); arguments != "" {
		info.arguments = windows.StringToUTF16Ptr(arguments)
	}
	const noFile, noPath, noAssociation = 2, 3, 31
	switch done, _, err := shellExecuteEx.Call(uintptr(unsafe.Pointer(info))); {
	case uint32(done) != 0:
		return nil
	case info.result == noFile || info.result == noPath:
		return fs.ErrNotExist
	case info.result == noAssociation:
		return windows.ERROR_NO_ASSOCIATION
	default:
		return err
	}
}
