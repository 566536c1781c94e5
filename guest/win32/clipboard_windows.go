package win32

import (
	"context"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/pause"
	"belljar/guest/wire"
)

var (
	createWindowEx   = user32.NewProc("CreateWindowExW")
	destroyWindow    = user32.NewProc("DestroyWindow")
	openClipboard    = user32.NewProc("OpenClipboard")
	closeClipboard   = user32.NewProc("CloseClipboard")
	emptyClipboard   = user32.NewProc("EmptyClipboard")
	getClipboardData = user32.NewProc("GetClipboardData")
	setClipboardData = user32.NewProc("SetClipboardData")
	globalAlloc      = kernel32.NewProc("GlobalAlloc")
	globalFree       = kernel32.NewProc("GlobalFree")
	globalSize       = kernel32.NewProc("GlobalSize")
	globalLock       = kernel32.NewProc("GlobalLock")
	globalUnlock     = kernel32.NewProc("GlobalUnlock")
	moveMemory       = windows.NewLazySystemDLL("ntdll.dll").NewProc("RtlMoveMemory")
)

const (
	unicodeText = 13
	// clipboardPatience is how long another app may keep the clipboard open.
	clipboardPatience = 2 * time.Second
)

// withClipboard opens the clipboard for a window of its own, without which it cannot be set.
func withClipboard(ctx context.Context, use func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const messageOnly = ^uintptr(2)
	owner := call(createWindowEx, 0, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("STATIC"))), 0, 0, 0, 0, 0, 0, messageOnly, 0, 0, 0)
	defer call(destroyWindow, owner)
	ctx, cancel := context.WithTimeout(ctx, clipboardPatience)
	defer cancel()
	for !yes(call(openClipboard, owner)) {
		if pause.For(ctx, 10*time.Millisecond) != nil {
			return wire.Errorf(wire.NotReady, "The app that holds the clipboard does not let go of it.")
		}
	}
	defer call(closeClipboard)
	return use()
}

// Clipboard returns the clipboard's text, unless it is longer than limit.
func (*Display) Clipboard(ctx context.Context, limit int64) (text string, err error) {
	err = withClipboard(ctx, func() error {
		data := call(getClipboardData, unicodeText)
		memory := call(globalLock, data)
		if memory == 0 {
			return nil
		}
		defer call(globalUnlock, data)
		// No unit becomes less than a byte, so one past the limit is enough to tell.
		count := min(int64(call(globalSize, data)/2), limit+1)
		units := make([]uint16, count+1)
		call(moveMemory, uintptr(unsafe.Pointer(&units[0])), memory, uintptr(2*count))
		text = windows.UTF16ToString(units)
		return nil
	})
	if int64(len(text)) > limit {
		return "", wire.Errorf(wire.TooLarge, "The clipboard holds more than %d bytes.", limit)
	}
	return text, err
}

// SetClipboard replaces the clipboard's content.
func (*Display) SetClipboard(text string) error {
	units, err := windows.UTF16FromString(text)
	if err != nil {
		return wire.Errorf(wire.Invalid, "Windows's clipboard cannot hold text with a NUL in it.")
	}
	return withClipboard(context.Background(), func() error {
		const movable = 0x2
		data := call(globalAlloc, movable, uintptr(2*len(units)))
		if data == 0 {
			return wire.Errorf(wire.Exhausted, "The sandbox has no memory for the text.")
		}
		call(moveMemory, call(globalLock, data), uintptr(unsafe.Pointer(&units[0])), uintptr(2*len(units)))
		call(globalUnlock, data)
		// The memory is the clipboard's once it has taken it.
		if !yes(call(emptyClipboard)) || call(setClipboardData, unicodeText, data) == 0 {
			call(globalFree, data)
			return wire.Errorf(wire.Failed, "Windows did not take the text for its clipboard.")
		}
		return nil
	})
}
