package rfb

import (
	"fmt"
	"slices"
	"unicode"

	"belljar/guest/wire"
)

// X11 keysyms.
const (
	keyAltGr        = 0xfe03
	keyModeSwitch   = 0xff7e
	keyNumLock      = 0xff7f
	keypadOffset    = 0xff80 // from a keypad character's keysym to its ASCII code
	keypadSeparator = 0xffac
	keypadNine      = 0xffb9
	keyShiftLeft    = 0xffe1
	keyShiftRight   = 0xffe2
	keyControlLeft  = 0xffe3
	keyControlRight = 0xffe4
	keyCapsLock     = 0xffe5
	keyShiftLock    = 0xffe6
	keyAltLeft      = 0xffe9
	keyAltRight     = 0xffea
	keySuperLeft    = 0xffeb
	keySuperRight   = 0xffec
	maxKeysym       = 0x0110ffff // the last Unicode keysym
)

const maxHeldKeys = 64

// alreadyApplied are the keys whose whole effect is in the characters that the
// browser reports. In the guest they would apply a second time.
var alreadyApplied = []uint32{keyCapsLock, keyShiftLock, keyNumLock, keyAltGr, keyModeSwitch}

// pointerBits says what each bit of a pointer event does when it is set.
var pointerBits = [...]wire.Input{
	{Kind: wire.InputButton, Button: wire.Left},
	{Kind: wire.InputButton, Button: wire.Middle},
	{Kind: wire.InputButton, Button: wire.Right},
	{Kind: wire.InputScroll, Y: -1},
	{Kind: wire.InputScroll, Y: 1},
	{Kind: wire.InputScroll, X: -1},
	{Kind: wire.InputScroll, X: 1},
	{Kind: wire.InputButton, Button: wire.Back},
	{Kind: wire.InputButton, Button: wire.Forward},
}

// translator turns RFB's events into the guest's.
type translator struct {
	buttons uint16
	// keys maps each key that the client holds to the one that was pressed for it.
	keys map[uint32]uint32
}

func newTranslator() *translator {
	return &translator{keys: map[uint32]uint32{}}
}

func (t *translator) pointer(m pointerEvent) []wire.Input {
	// Every event moves, since the agent may have taken the pointer elsewhere.
	steps := []wire.Input{{Kind: wire.InputMove, X: m.at.X, Y: m.at.Y}}
	for bit, step := range pointerBits {
		was, is := t.buttons>>bit&1 == 1, m.buttons>>bit&1 == 1
		switch {
		case was == is:
		case step.Kind == wire.InputButton:
			step.Down = is
			steps = append(steps, step)
		case is:
			steps = append(steps, step)
		}
	}
	t.buttons = m.buttons
	return steps
}

func (t *translator) key(m keyEvent) ([]wire.Input, error) {
	if m.keysym == 0 || m.keysym > maxKeysym || slices.Contains(alreadyApplied, m.keysym) {
		return nil, nil
	}
	pressed, held := t.keys[m.keysym]
	switch {
	case !m.down && !held:
		return nil, nil
	case !m.down:
		delete(t.keys, m.keysym)
	case !held && len(t.keys) == maxHeldKeys:
		return nil, fmt.Errorf("%w: more than %d keys held", ErrProtocol, maxHeldKeys)
	case !held:
		pressed = t.meant(m.keysym)
		t.keys[m.keysym] = pressed
	}
	return []wire.Input{{Kind: wire.InputKey, Keysym: pressed, Down: m.down, Exact: true}}, nil
}

// meant takes the person's lock keys out of a keysym where they would mislead.
func (t *translator) meant(keysym uint32) uint32 {
	shortcut := t.holds(keyControlLeft, keyControlRight, keyAltLeft, keyAltRight, keySuperLeft, keySuperRight)
	switch {
	case keysym >= keypadSeparator && keysym <= keypadNine:
		return keysym - keypadOffset
	case !shortcut || keysym > unicode.MaxASCII:
		return keysym
	case t.holds(keyShiftLeft, keyShiftRight):
		return uint32(unicode.ToUpper(rune(keysym)))
	}
	// Under Caps Lock, Ctrl+A arrives as a capital, which would add Shift.
	return uint32(unicode.ToLower(rune(keysym)))
}

func (t *translator) holds(keysyms ...uint32) bool {
	return slices.ContainsFunc(keysyms, func(keysym uint32) bool { return t.keys[keysym] != 0 })
}
