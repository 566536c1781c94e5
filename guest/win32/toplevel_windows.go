package win32

import (
	"context"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

var (
	getWindowText            = user32.NewProc("GetWindowTextW")
	getWindowLong            = user32.NewProc("GetWindowLongW")
	getWindowRect            = user32.NewProc("GetWindowRect")
	getClientRect            = user32.NewProc("GetClientRect")
	clientToScreen           = user32.NewProc("ClientToScreen")
	isIconic                 = user32.NewProc("IsIconic")
	isZoomed                 = user32.NewProc("IsZoomed")
	showWindow               = user32.NewProc("ShowWindow")
	setWindowPos             = user32.NewProc("SetWindowPos")
	setForegroundWindow      = user32.NewProc("SetForegroundWindow")
	allowSetForegroundWindow = user32.NewProc("AllowSetForegroundWindow")
	postMessage              = user32.NewProc("PostMessageW")
)

const maxTitle = 512

// shellClasses are the windows of the taskbar and the wallpaper.
var shellClasses = []string{"Shell_TrayWnd", "Shell_SecondaryTrayWnd", "Progman", "WorkerW"}

// collect is made once, as Go never frees a callback.
var collect = windows.NewCallback(func(window windows.HWND, list *[]windows.HWND) uintptr {
	*list = append(*list, window)
	return 1
})

// apps returns the windows that a person would count, from the bottom up.
func apps() ([]windows.HWND, error) {
	list := new([]windows.HWND)
	if result, _, err := enumWindows.Call(collect, uintptr(unsafe.Pointer(list))); !yes(result) && len(*list) > 0 {
		return nil, err
	}
	slices.Reverse(*list)
	return slices.DeleteFunc(*list, func(window windows.HWND) bool { return !isApp(window) }), nil
}

// enumWindows is called through Call, which keeps its argument off the stack that the callback may move.
var enumWindows = user32.NewProc("EnumWindows")

func isApp(window windows.HWND) bool {
	const extendedStyle, toolWindow = ^uintptr(19), 0x80
	if !windows.IsWindowVisible(window) || call(getWindowLong, uintptr(window), extendedStyle)&toolWindow != 0 {
		return false
	}
	// A Store app that sleeps is visible but cloaked.
	var cloaked uint32
	_ = windows.DwmGetWindowAttribute(window, windows.DWMWA_CLOAKED, unsafe.Pointer(&cloaked), 4)
	var class [64]uint16
	_, _ = windows.GetClassName(window, &class[0], int32(len(class)))
	return cloaked == 0 && !slices.Contains(shellClasses, windows.UTF16ToString(class[:]))
}

// content is a window's box without its frame.
func content(window windows.HWND) wire.Box {
	var size windows.Rect
	var at point
	call(getClientRect, uintptr(window), uintptr(unsafe.Pointer(&size)))
	call(clientToScreen, uintptr(window), uintptr(unsafe.Pointer(&at)))
	return wire.Box{X: int(at.x), Y: int(at.y), Width: int(size.Right), Height: int(size.Bottom)}
}

// Windows lists the apps' windows from the bottom up.
func (*Display) Windows() ([]wire.Window, error) {
	all, err := apps()
	focused := windows.GetForegroundWindow()
	var list []wire.Window
	for _, window := range all[max(len(all)-wire.MaxWindows, 0):] {
		title := make([]uint16, maxTitle)
		call(getWindowText, uintptr(window), uintptr(unsafe.Pointer(&title[0])), maxTitle)
		box := content(window)
		list = append(list, wire.Window{
			ID: uint64(window), Title: windows.UTF16ToString(title), Focused: window == focused,
			X: box.X, Y: box.Y, Width: box.Width, Height: box.Height,
		})
	}
	return list, err
}

// ChangeWindow returns once the change is made, or for a close, asked for.
func (d *Display) ChangeWindow(_ context.Context, c wire.WindowChange) error {
	window := windows.HWND(c.ID)
	if all, _ := apps(); !slices.Contains(all, window) {
		return wire.Errorf(wire.NotFound, "There is no window with the id %d.", c.ID)
	}
	// The calls below would wait for its app without end.
	if !answers(window) {
		return wire.Errorf(wire.NotReady, "The app of window %d does not answer.", c.ID)
	}
	defer d.Stir()
	switch c.Action {
	case wire.WindowFocus:
		if yes(call(isIconic, uintptr(window))) {
			call(showWindow, uintptr(window), windows.SW_RESTORE)
		}
		d.YieldFocus()
		if !yes(call(setForegroundWindow, uintptr(window))) {
			return wire.Errorf(wire.Failed, "Windows did not give window %d the focus. Click on it instead.", c.ID)
		}
	case wire.WindowMove, wire.WindowResize:
		place(window, c)
	case wire.WindowMaximize:
		call(showWindow, uintptr(window), windows.SW_MAXIMIZE)
	case wire.WindowMinimize:
		call(showWindow, uintptr(window), windows.SW_MINIMIZE)
	case wire.WindowClose:
		const systemCommand, closeWindow = 0x112, 0xf060
		call(postMessage, uintptr(window), systemCommand, closeWindow, 0)
	default:
		return wire.Errorf(wire.Invalid, "%q is nothing that can be done to a window.", c.Action)
	}
	answers(window)
	return nil
}

// place moves or sizes a window's content. Windows takes the box of its frame.
func place(window windows.HWND, c wire.WindowChange) {
	// A minimised window comes back maximised, if it was before.
	for _, unusual := range []*windows.LazyProc{isIconic, isZoomed} {
		if yes(call(unusual, uintptr(window))) {
			call(showWindow, uintptr(window), windows.SW_RESTORE)
		}
	}
	var frame windows.Rect
	call(getWindowRect, uintptr(window), uintptr(unsafe.Pointer(&frame)))
	inner := content(window)
	x, y, width, height := int(frame.Left), int(frame.Top), int(frame.Right-frame.Left), int(frame.Bottom-frame.Top)
	if c.Action == wire.WindowMove {
		x, y = x+c.X-inner.X, y+c.Y-inner.Y
	} else {
		width, height = width+c.Width-inner.Width, height+c.Height-inner.Height
	}
	const keepOrderAndFocus = 0x4 | 0x10
	call(setWindowPos, uintptr(window), 0, uintptr(x), uintptr(y), uintptr(width), uintptr(height), keepOrderAndFocus)
}

// YieldFocus lets the next window that asks have the focus. Windows grants that
// only to the process that made the last input, so it makes a move of no length.
func (*Display) YieldFocus() {
	const anyProcess = 0xffffffff
	_ = send(event{flags: mouseMove}) // Without a desktop there is no focus to give.
	call(allowSetForegroundWindow, anyProcess)
}
