// Package win32 is a Windows guest's screen, keyboard, mouse, windows and clipboard.
package win32

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/polled"
	"belljar/guest/wire"
)

var (
	user32   = windows.NewLazySystemDLL("user32.dll")
	gdi32    = windows.NewLazySystemDLL("gdi32.dll")
	kernel32 = windows.NewLazySystemDLL("kernel32.dll")

	setProcessDpiAwarenessContext = user32.NewProc("SetProcessDpiAwarenessContext")
	openInputDesktop              = user32.NewProc("OpenInputDesktop")
	closeDesktop                  = user32.NewProc("CloseDesktop")
	findWindow                    = user32.NewProc("FindWindowExW")
	getSystemMetrics              = user32.NewProc("GetSystemMetrics")
	sendMessageTimeout            = user32.NewProc("SendMessageTimeoutW")
)

// call is for the functions whose result says all that there is to know.
//
//go:uintptrescapes
func call(proc *windows.LazyProc, args ...uintptr) uintptr {
	result, _, _ := proc.Call(args...)
	return result
}

// yes reads a BOOL, which fills only half of its register.
func yes(result uintptr) bool { return uint32(result) != 0 }

type point struct{ x, y int32 }

var errNoDesktop = wire.Errorf(wire.NotReady,
	"The sandbox's desktop is not available: Windows shows its lock screen or a UAC prompt, its window is minimised, or this computer is locked.")

// Display is the desktop of the user that the agent runs as.
type Display struct {
	polled.Stirrer
	input inputState
}

// Open must come before any other use of the desktop.
func Open() *Display {
	// Without this, pixels and positions are scaled. It fails only if a mode is set already.
	const perMonitorV2 = ^uintptr(3)
	call(setProcessDpiAwarenessContext, perMonitorV2)
	return &Display{input: inputState{keys: map[uint32]key{}, buttons: map[wire.Button]bool{}}}
}

// Check fails unless the desktop that takes input is one that can be seen and driven.
func (*Display) Check() error {
	const readObjects = 0x1
	desktop := call(openInputDesktop, 0, 0, readObjects)
	if desktop == 0 {
		return errNoDesktop
	}
	call(closeDesktop, desktop)
	return nil
}

// HasTaskbar reports whether the shell has come up.
func (*Display) HasTaskbar() bool {
	return call(findWindow, uintptr(windows.GetDesktopWindow()), 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Shell_TrayWnd"))), 0) != 0
}

// screenSize is that of the main monitor, which follows Windows Sandbox's window.
func screenSize() (width, height int) {
	const cxScreen, cyScreen = 0, 1
	return int(int32(call(getSystemMetrics, cxScreen))), int(int32(call(getSystemMetrics, cyScreen)))
}

// answers waits for a window's app to look at its messages.
func answers(window windows.HWND) bool {
	const null, abortIfHung, patienceMS = 0, 0x2, 2000
	return call(sendMessageTimeout, uintptr(window), null, 0, 0, abortIfHung, patienceMS, 0) != 0
}
