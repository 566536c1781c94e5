package win32

import "unicode/utf8"

// key is a virtual-key code, with a mark for those that came with the 101-key keyboard.
type key uint16

const (
	extended key = 0x100

	capsLock     key = 0x14
	leftShift    key = 0xa0
	rightShift   key = 0xa1
	leftControl  key = 0xa2
	rightControl     = 0xa3 | extended
	leftAlt      key = 0xa4
	rightAlt         = 0xa5 | extended
	leftWindows      = 0x5b | extended
	rightWindows     = 0x5c | extended
)

// X11 keysyms.
const (
	symAltGr   = 0xfe03
	symBackTab = 0xfe20
	symKeypad0 = 0xffb0
	symF1      = 0xffbe
	symUnicode = 0x1000000
)

// controlKeys are the control characters that can be typed.
var controlKeys = map[rune]key{'\n': 0x0d, '\t': 0x09, '\b': 0x08, 0x1b: 0x1b}

// namedKeys are the keysyms that are not characters, and not numbered.
var namedKeys = map[uint32]key{
	0xffe1: leftShift, 0xffe2: rightShift, 0xffe3: leftControl, 0xffe4: rightControl, 0xffe5: capsLock,
	0xffe7: leftWindows, 0xffe8: rightWindows, 0xffe9: leftAlt, 0xffea: rightAlt, 0xffeb: leftWindows, 0xffec: rightWindows,

	// BackSpace, Tab, Linefeed, Clear, Return, Pause, Scroll_Lock, Sys_Req, Escape, Delete.
	0xff08: 0x08, 0xff09: 0x09, symBackTab: 0x09, 0xff0a: 0x0d, 0xff0b: 0x0c, 0xff0d: 0x0d,
	0xff13: 0x13, 0xff14: 0x91, 0xff15: 0x2c | extended, 0xff1b: 0x1b, 0xffff: 0x2e | extended,
	// Home, Left, Up, Right, Down, Prior, Next, End, Begin.
	0xff50: 0x24 | extended, 0xff51: 0x25 | extended, 0xff52: 0x26 | extended, 0xff53: 0x27 | extended, 0xff54: 0x28 | extended,
	0xff55: 0x21 | extended, 0xff56: 0x22 | extended, 0xff57: 0x23 | extended, 0xff58: 0x0c,
	// Select, Print, Execute, Insert, Menu, Cancel, Help, Break, Mode_switch, Num_Lock.
	0xff60: 0x29, 0xff61: 0x2c | extended, 0xff62: 0x2b, 0xff63: 0x2d | extended, 0xff67: 0x5d | extended,
	0xff69: 0x03, 0xff6a: 0x2f, 0xff6b: 0x03 | extended, 0xff7e: 0x1f, 0xff7f: 0x90 | extended,

	// The keypad: Space, Tab and Enter; Home to Delete; Multiply to Divide.
	0xff80: 0x20, 0xff89: 0x09, 0xff8d: 0x0d | extended,
	0xff95: 0x24, 0xff96: 0x25, 0xff97: 0x26, 0xff98: 0x27, 0xff99: 0x28, 0xff9a: 0x21,
	0xff9b: 0x22, 0xff9c: 0x23, 0xff9d: 0x0c, 0xff9e: 0x2d, 0xff9f: 0x2e,
	0xffaa: 0x6a, 0xffab: 0x6b, 0xffac: 0x6c, 0xffad: 0x6d, 0xffae: 0x6e, 0xffaf: 0x6f | extended,

	// Volume down, mute and up; play, stop, previous, next and pause.
	0x1008ff11: 0xae | extended, 0x1008ff12: 0xad | extended, 0x1008ff13: 0xaf | extended, 0x1008ff14: 0xb3 | extended,
	0x1008ff15: 0xb2 | extended, 0x1008ff16: 0xb1 | extended, 0x1008ff17: 0xb0 | extended, 0x1008ff31: 0xb3 | extended,
	// The browser's home, search, back, forward, stop, refresh, favourites and reload.
	0x1008ff18: 0xac | extended, 0x1008ff1b: 0xaa | extended, 0x1008ff26: 0xa6 | extended, 0x1008ff27: 0xa7 | extended,
	0x1008ff28: 0xa9 | extended, 0x1008ff29: 0xa8 | extended, 0x1008ff30: 0xab | extended, 0x1008ff73: 0xa8 | extended,
}

func namedKey(keysym uint32) (key, bool) {
	switch {
	case keysym >= symKeypad0 && keysym < symKeypad0+10:
		return 0x60 + key(keysym-symKeypad0), true
	case keysym >= symF1 && keysym < symF1+24:
		return 0x70 + key(keysym-symF1), true
	}
	k, ok := namedKeys[keysym]
	return k, ok
}

func character(keysym uint32) (rune, bool) {
	if keysym >= 0x20 && keysym < 0x7f || keysym >= 0xa0 && keysym <= 0xff {
		return rune(keysym), true
	}
	r := rune(keysym - symUnicode)
	return r, r >= 0x20 && utf8.ValidRune(r)
}
