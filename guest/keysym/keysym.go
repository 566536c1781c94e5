// Package keysym reads X11 keysyms and typed text, for the guests that have no X.
package keysym

import (
	"unicode/utf8"

	"belljar/guest/wire"
)

// The keysyms that need more than a line in a table.
const (
	AltGr   = 0xfe03
	BackTab = 0xfe20
	Keypad0 = 0xffb0
	F1      = 0xffbe

	unicode = 0x1000000
)

// Character returns the character that a keysym stands for, if it stands for one.
func Character(keysym uint32) (rune, bool) {
	if keysym >= 0x20 && keysym < 0x7f || keysym >= 0xa0 && keysym <= 0xff {
		return rune(keysym), true
	}
	r := rune(keysym - unicode)
	return r, r >= 0x20 && utf8.ValidRune(r)
}

// CheckText refuses a control character that has no key.
func CheckText[Key any](text string, controlKeys map[rune]Key) error {
	for _, r := range text {
		if _, isKey := controlKeys[r]; !isKey && (r < 0x20 || r >= 0x7f && r < 0xa0) {
			return wire.Errorf(wire.Invalid, "The control character U+%04X cannot be typed. Use a key action.", r)
		}
	}
	return nil
}
