package win32

import (
	"context"
	"slices"
	"time"
	"unicode/utf16"

	"golang.org/x/sys/windows"

	"belljar/guest/keysym"
	"belljar/guest/pause"
	"belljar/guest/wire"
)

var (
	vkKeyScanEx     = user32.NewProc("VkKeyScanExW")
	mapVirtualKeyEx = user32.NewProc("MapVirtualKeyExW")
	getKeyState     = user32.NewProc("GetKeyState")
)

// The flags of a key's event.
const (
	keyExtended = 0x1
	keyUp       = 0x2
	keyUnicode  = 0x4
)

// typingGap paces text, so that it does not pile up in the queue of a slow app.
const typingGap = 2 * time.Millisecond

// layout is the keyboard layout of the focused app.
func layout() uintptr {
	thread, _ := windows.GetWindowThreadProcessId(windows.GetForegroundWindow(), nil)
	return uintptr(windows.GetKeyboardLayout(thread))
}

// event has the scan code too, which browsers go by.
func (k key) event(down bool) event {
	const toScanCode = 0
	code := uint32(k &^ extended)
	e := event{kind: keyEvent, x: code | uint32(uint8(call(mapVirtualKeyEx, uintptr(code), toScanCode, layout())))<<16}
	if k&extended != 0 {
		e.y |= keyExtended
	}
	if !down {
		e.y |= keyUp
	}
	return e
}

// unicodeEvents type a character, whatever the layout and the state of the keys.
func unicodeEvents(r rune) (events []event) {
	for _, unit := range utf16.AppendRune(nil, r) {
		press := event{kind: keyEvent, x: uint32(unit) << 16, y: keyUnicode}
		release := press
		release.y |= keyUp
		events = append(events, press, release)
	}
	return events
}

func (in *inputState) holds(keys ...key) bool {
	for _, held := range in.keys {
		if slices.Contains(keys, held) {
			return true
		}
	}
	return false
}

// key presses or releases the key for one keysym.
func (in *inputState) key(sym uint32, down, exact bool) (err error) {
	if !down {
		if k, held := in.keys[sym]; held {
			if err = send(k.event(false)); err == nil {
				delete(in.keys, sym)
			}
		}
		return err
	}
	k, named := namedKey(sym)
	r, isCharacter := keysym.Character(sym)
	shift := sym == keysym.BackTab
	switch {
	case sym == keysym.AltGr: // The character that follows says what it chose.
		return nil
	case isCharacter:
		var usable bool
		if k, shift, usable = in.keyFor(r, exact); !usable {
			return send(unicodeEvents(r)...)
		}
	case !named:
		return wire.Errorf(wire.Unsupported, "Windows has no key for the keysym %#x.", sym)
	}
	events := []event{k.event(true)}
	if shift && !in.holds(leftShift, rightShift) {
		events = []event{leftShift.event(true), events[0], leftShift.event(false)}
	}
	if err = send(events...); err == nil {
		in.keys[sym] = k
	}
	return err
}

// keyFor finds a character on the layout, if pressing its key gives what is wanted.
func (in *inputState) keyFor(r rune, exact bool) (k key, shift, usable bool) {
	if r > 0xffff {
		return 0, false, false
	}
	// The high byte has 1 for Shift, and more for other modifiers or for no such key.
	found := uint16(call(vkKeyScanEx, uintptr(r), layout()))
	k, shift = key(found&0xff), found>>8 == 1
	chord := in.holds(leftControl, rightControl, leftAlt, rightAlt, leftWindows, rightWindows)
	// A dead key, such as ^ on many layouts, would wait for the next.
	const toCharacter, dead = 2, 1 << 31
	waits := call(mapVirtualKeyEx, uintptr(k), toCharacter, layout())&dead != 0
	altered := exact && (call(getKeyState, uintptr(capsLock))&1 != 0 || !shift && in.holds(leftShift, rightShift))
	return k, shift, found>>8 <= 1 && (chord || !waits && !altered)
}

// typeText types exactly the text, whatever the layout, Shift and Caps Lock.
func typeText(ctx context.Context, text string) error {
	if err := keysym.CheckText(text, controlKeys); err != nil {
		return err
	}
	awaitApp()
	for _, r := range text {
		events := unicodeEvents(r)
		if k, isKey := controlKeys[r]; isKey {
			events = []event{k.event(true), k.event(false)}
		}
		for tap := range slices.Chunk(events, 2) {
			if err := send(tap...); err != nil {
				return err
			}
			awaitApp()
			if err := pause.For(ctx, typingGap); err != nil {
				return err
			}
		}
	}
	return nil
}
