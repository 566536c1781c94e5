package keys

import (
	"slices"
	"unicode"
)

const (
	tab, enter = 0xff09, 0xff0d
	// A keypad character's keysym is its ASCII code above keypad.
	keypad, keypadMultiply, keypadNine = 0xff80, 0xffaa, 0xffb9
)

// Typed returns the character that a key types, if it types one.
func (k Keysym) Typed() (rune, bool) {
	switch {
	case k == tab:
		return '\t', true
	case k == enter:
		return '\n', true
	case k >= keypadMultiply && k <= keypadNine:
		return rune(k - keypad), true
	case k > unicodeBase && k <= unicodeBase+unicode.MaxRune:
		return rune(k - unicodeBase), true
	case k <= unicode.MaxLatin1:
		return rune(k), unicode.IsGraphic(rune(k))
	}
	return 0, false
}

// commands make a chord a shortcut: Control, Alt, Super and Hyper.
var commands = []Keysym{0xffe3, 0xffe4, 0xffe9, 0xffea, 0xffeb, 0xffec, 0xffed, 0xffee}

// Spells reports whether a chord types a letter, a digit or a sign, and is no shortcut.
func Spells(chord []Keysym) bool {
	return !slices.ContainsFunc(chord, func(k Keysym) bool { return slices.Contains(commands, k) }) &&
		slices.ContainsFunc(chord, func(k Keysym) bool { r, ok := k.Typed(); return ok && !unicode.IsControl(r) })
}
