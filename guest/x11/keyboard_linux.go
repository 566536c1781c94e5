package x11

import (
	"context"
	"slices"

	"github.com/jezek/xgb/xproto"

	"belljar/guest/wire"
)

// burst is how many characters are typed before the app must catch up.
const burst = 64

// key presses or releases the key for one keysym.
func (d *Display) key(ctx context.Context, sym xproto.Keysym, down, exact bool) error {
	held := d.input.keys
	if !down {
		if code, ok := held[sym]; ok {
			d.fake(xproto.KeyRelease, byte(code))
			delete(held, sym)
		}
		return nil
	}
	if err := d.awaitFocus(ctx); err != nil {
		return err
	}
	if _, err := d.bind(ctx, []xproto.Keysym{sym}); err != nil {
		return err
	}
	p, _ := d.input.keymap.find(sym)
	if _, again := held[sym]; again {
		// The server ignores a press of a key that is down, as a viewer's repeats are.
		d.fake(xproto.KeyRelease, byte(p.code))
	}
	character := sym > ' ' && sym < 0xfd00 || sym >= symUnicode && sym < 2*symUnicode
	if exact && character {
		defer d.suspendCapsLock()()
	}
	shift := p.shifted || d.shiftHeld() && (!exact || !character)
	d.withShift(shift, func() { d.fake(xproto.KeyPress, byte(p.code)) })
	held[sym] = p.code
	return nil
}

// typeText types exactly the text, whatever the state of Shift and Caps Lock.
func (d *Display) typeText(ctx context.Context, text string) error {
	var syms []xproto.Keysym
	for _, r := range text {
		sym := keysymFor(r)
		if sym == 0 {
			return wire.Errorf(wire.Invalid, "The control character U+%04X cannot be typed. Use a key action.", r)
		}
		syms = append(syms, sym)
	}
	// What came before may still be moving the focus within the app.
	if err := ignoreSilence(d.awaitApp(ctx, briefPatience)); err != nil {
		return err
	}
	if err := d.loadKeymap(); err != nil {
		return err
	}
	defer d.suspendCapsLock()()
	for len(syms) > 0 {
		n, err := d.bind(ctx, syms)
		if err != nil {
			return err
		}
		for part := range slices.Chunk(syms[:n], burst) {
			d.tapAll(part)
			if err := d.awaitReader(ctx); err != nil {
				return err
			}
		}
		syms = syms[n:]
	}
	return nil
}

func (d *Display) tapAll(syms []xproto.Keysym) {
	for _, sym := range syms {
		p, _ := d.input.keymap.find(sym)
		d.withShift(p.shifted, func() { d.tap(p.code) })
	}
}

func (d *Display) tap(code xproto.Keycode) {
	d.fake(xproto.KeyPress, byte(code))
	d.fake(xproto.KeyRelease, byte(code))
}

func (d *Display) heldShifts() (codes []xproto.Keycode) {
	for _, sym := range []xproto.Keysym{symShiftL, symShiftR} {
		if code, ok := d.input.keys[sym]; ok {
			codes = append(codes, code)
		}
	}
	return codes
}

func (d *Display) shiftHeld() bool { return len(d.heldShifts()) > 0 }

// withShift runs press with Shift down or up, and then puts Shift back.
func (d *Display) withShift(down bool, press func()) {
	var toggled []xproto.Keycode
	before, after := byte(xproto.KeyRelease), byte(xproto.KeyPress)
	if !down {
		toggled = d.heldShifts()
	} else if !d.shiftHeld() {
		toggled, before, after = []xproto.Keycode{d.input.keymap.layout[symShiftL].code}, after, before
	}
	for _, code := range toggled {
		d.fake(before, byte(code))
	}
	press()
	for _, code := range toggled {
		d.fake(after, byte(code))
	}
}

// suspendCapsLock turns Caps Lock off, and returns what puts it back.
func (d *Display) suspendCapsLock() (restore func()) {
	state, _ := xproto.QueryPointer(d.conn, d.root).Reply()
	key, found := d.input.keymap.layout[symCapsLock]
	if state == nil || state.Mask&xproto.ModMaskLock == 0 || !found {
		return func() {}
	}
	d.tap(key.code)
	return func() { d.tap(key.code) }
}
