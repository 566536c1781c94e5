package macos

import (
	"context"
	"strings"
	"unicode"
	"unicode/utf16"

	"belljar/guest/keysym"
	"belljar/guest/pause"
	"belljar/guest/wire"
)

// The flags of an event.
const (
	capsLock Flags = 1 << (16 + iota)
	shift
	control
	option
	command
	keypad
	_
	function
)

const symCapsLock = 0xffe5

// key is a virtual key code, with the flags that its own events carry.
type key struct {
	code uint16
	own  Flags
	// modifier is what it adds to every event while it is down.
	modifier Flags
}

// The US layout, by key code, without and with Shift. NULs stand for keys that type nothing.
const (
	plainKeys   = "asdfhgzxcv\x00bqweryt123465=97-80]ou[ip\x00lj'k;\\,/nm.\x00 `"
	shiftedKeys = "ASDFHGZXCV\x00BQWERYT!@#$^%+(&_*)}OU{IP\x00LJ\"K:|<?NM>\x00\x00~"
)

var (
	controlKeys  = map[rune]key{'\n': {code: 36}, '\t': {code: 48}, '\b': {code: 51}, 0x1b: {code: 53}}
	keypadDigits = []uint16{82, 83, 84, 85, 86, 87, 88, 89, 91, 92}
	functionKeys = []uint16{122, 120, 99, 118, 96, 97, 98, 100, 101, 109, 103, 111, 105, 107, 113, 106, 64, 79, 80, 90}
)

// namedKeys are the keysyms that are not characters, and not numbered.
var namedKeys = map[uint32]key{
	0xffe1: {56, 0, shift}, 0xffe2: {60, 0, shift}, 0xffe3: {59, 0, control}, 0xffe4: {62, 0, control}, symCapsLock: {code: 57},
	// Meta and Super are Command, and Alt is Option.
	0xffe7: {55, 0, command}, 0xffe8: {54, 0, command}, 0xffeb: {55, 0, command}, 0xffec: {54, 0, command},
	0xffe9: {58, 0, option}, 0xffea: {61, 0, option},

	// BackSpace, Tab, Linefeed, Return, Escape, Delete.
	0xff08: {code: 51}, 0xff09: {code: 48}, keysym.BackTab: {48, shift, 0}, 0xff0a: {code: 36}, 0xff0d: {code: 36},
	0xff1b: {code: 53}, 0xffff: {117, function, 0},
	// Left, Up, Right, Down.
	0xff51: {123, function | keypad, 0}, 0xff52: {126, function | keypad, 0}, 0xff53: {124, function | keypad, 0}, 0xff54: {125, function | keypad, 0},
	// Home, Prior, Next, End, Insert, Menu, Help.
	0xff50: {115, function, 0}, 0xff55: {116, function, 0}, 0xff56: {121, function, 0}, 0xff57: {119, function, 0},
	0xff63: {114, function, 0}, 0xff67: {code: 110}, 0xff6a: {114, function, 0},
	// The keypad: Clear, Num_Lock, Enter, Multiply, Add, Subtract, Decimal, Divide, Equal.
	0xff0b: {code: 71}, 0xff7f: {code: 71}, 0xff8d: {76, keypad, 0}, 0xffaa: {67, keypad, 0}, 0xffab: {69, keypad, 0},
	0xffad: {78, keypad, 0}, 0xffae: {65, keypad, 0}, 0xffaf: {75, keypad, 0}, 0xffbd: {81, keypad, 0},
	// Volume down, mute and up.
	0x1008ff11: {code: 73}, 0x1008ff12: {code: 74}, 0x1008ff13: {code: 72},
}

func namedKey(sym uint32) (key, bool) {
	switch {
	case sym-keysym.Keypad0 < uint32(len(keypadDigits)):
		return key{code: keypadDigits[sym-keysym.Keypad0], own: keypad}, true
	case sym-keysym.F1 < uint32(len(functionKeys)):
		return key{code: functionKeys[sym-keysym.F1], own: function}, true
	}
	k, ok := namedKeys[sym]
	return k, ok
}

// keyFor finds a character on the layout, for the apps that read only the key code.
func keyFor(r rune) (k key, found bool) {
	if code := strings.IndexRune(plainKeys, r); code >= 0 {
		return key{code: uint16(code)}, true
	}
	if code := strings.IndexRune(shiftedKeys, r); code >= 0 {
		return key{code: uint16(code), own: shift}, true
	}
	return key{}, false
}

func (in *inputState) flags() Flags {
	flags := in.capsLock
	for _, k := range in.keys {
		flags |= k.modifier
	}
	return flags
}

// key presses or releases the key for one keysym.
func (in *inputState) key(sym uint32, down, exact bool) error {
	if !down {
		in.releaseKey(sym)
		return nil
	}
	k, named := namedKey(sym)
	r, isCharacter := keysym.Character(sym)
	switch {
	case sym == keysym.AltGr: // The character that follows says what it chose.
		return nil
	case sym == symCapsLock:
		in.capsLock ^= capsLock
	case isCharacter:
		var onLayout bool
		k, onLayout = keyFor(r)
		chord := in.flags()&(control|option|command) != 0
		if chord && !onLayout { // Any key code would make it some other shortcut.
			return wire.Errorf(wire.Unsupported, "The sandbox's keyboard has no key for %q, so it cannot be part of a shortcut.", r)
		}
		if !chord && (exact || !onLayout) {
			if !exact && in.flags()&(shift|capsLock) != 0 {
				r = unicode.ToUpper(r)
			}
			in.keys[sym] = k
			in.quartz.PostKey(KeyEvent{Code: k.code, Down: true, Flags: k.own, Text: utf16.AppendRune(nil, r)})
			return nil
		}
	case !named:
		return wire.Errorf(wire.Unsupported, "macOS has no key for the keysym %#x.", sym)
	}
	in.keys[sym] = k
	in.quartz.PostKey(KeyEvent{Code: k.code, Down: true, Flags: in.flags() | k.own})
	return nil
}

func (in *inputState) releaseKey(sym uint32) {
	if k, held := in.keys[sym]; held {
		delete(in.keys, sym)
		in.quartz.PostKey(KeyEvent{Code: k.code, Flags: in.flags()})
	}
}

// typeText types exactly the text, whatever the layout, Shift and Caps Lock.
func (in *inputState) typeText(ctx context.Context, text string) error {
	if err := keysym.CheckText(text, controlKeys); err != nil {
		return err
	}
	for _, r := range text {
		var units []uint16
		k, isControl := controlKeys[r]
		if !isControl {
			k, _ = keyFor(r)
			units = utf16.AppendRune(nil, r)
		}
		in.quartz.PostKey(KeyEvent{Code: k.code, Down: true, Flags: k.own, Text: units})
		in.quartz.PostKey(KeyEvent{Code: k.code, Flags: in.flags(), Text: units})
		if err := pause.For(ctx, eventGap); err != nil {
			return err
		}
	}
	return nil
}
