package x11

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"

	"belljar/guest/wire"
)

// Keysyms that the agent itself presses or looks for.
const (
	symBackSpace xproto.Keysym = 0xff08
	symTab       xproto.Keysym = 0xff09
	symReturn    xproto.Keysym = 0xff0d
	symEscape    xproto.Keysym = 0xff1b
	symKeypad0   xproto.Keysym = 0xff80
	symKeypadEnd xproto.Keysym = 0xffbd
	symF1        xproto.Keysym = 0xffbe
	symShiftL    xproto.Keysym = 0xffe1
	symShiftR    xproto.Keysym = 0xffe2
	symCapsLock  xproto.Keysym = 0xffe5
	symHyperR    xproto.Keysym = 0xffee
	symUnicode   xproto.Keysym = 0x01000000
)

// A character that the layout lacks is typed on a spare key, bound to it for
// the while. These keys are rare media keys. Chromium gives lower ones a meaning,
// such as Search, whatever they are bound to.
const (
	firstSpare = 226
	spareCount = 256 - firstSpare
)

// place is where a keysym is on the keyboard.
type place struct {
	code    xproto.Keycode
	shifted bool
}

// keymap is the server's keyboard layout. The input's mutex guards it.
type keymap struct {
	current atomic.Bool // false after any client has changed the layout
	layout  map[xproto.Keysym]place
	spares  [spareCount]xproto.Keysym
	next    int // the spare key to bind next
}

func (k *keymap) watch(event xgb.Event) {
	if _, ok := event.(xproto.MappingNotifyEvent); ok {
		k.current.Store(false)
	}
}

func (d *Display) loadKeymap() error {
	k := &d.input.keymap
	if k.current.Swap(true) {
		return nil
	}
	first := int(xproto.Setup(d.conn).MinKeycode)
	reply, _ := xproto.GetKeyboardMapping(d.conn, xproto.Keycode(first), byte(256-first)).Reply()
	if reply == nil || reply.KeysymsPerKeycode < 2 {
		return errLost
	}
	k.layout = map[xproto.Keysym]place{}
	for i, syms := range slices.Collect(slices.Chunk(reply.Keysyms, int(reply.KeysymsPerKeycode))) {
		code := first + i
		if code >= firstSpare {
			k.spares[code-firstSpare] = syms[0]
			continue
		}
		// The lowest key wins, so "<" is Shift and comma rather than a key that
		// US keyboards lack. The keypad's second level is Num Lock's, not Shift's.
		for level, sym := range syms[:2] {
			if _, seen := k.layout[sym]; !seen && sym != 0 && (level == 0 || sym < symKeypad0 || sym > symKeypadEnd) {
				k.layout[sym] = place{xproto.Keycode(code), level == 1}
			}
		}
	}
	return nil
}

func (k *keymap) find(sym xproto.Keysym) (place, bool) {
	if p, ok := k.layout[sym]; ok {
		return p, true
	}
	i := slices.Index(k.spares[:], sym)
	return place{code: xproto.Keycode(firstSpare + i)}, i >= 0
}

// plan binds, in the keymap alone, as many of syms as the spare keys can take
// without touching one that is held. It returns how many of syms, counted from
// the first, can then be typed.
func (k *keymap) plan(syms []xproto.Keysym, held map[xproto.Keysym]xproto.Keycode) int {
	var needed [spareCount]bool
	for _, code := range held {
		if code >= firstSpare {
			needed[code-firstSpare] = true
		}
	}
	for n, sym := range syms {
		p, found := k.find(sym)
		if !found {
			if !slices.Contains(needed[:], false) {
				return n
			}
			for needed[k.next] {
				k.next = (k.next + 1) % spareCount
			}
			k.spares[k.next], p.code = sym, xproto.Keycode(firstSpare+k.next)
			k.next = (k.next + 1) % spareCount
		}
		if p.code >= firstSpare {
			needed[p.code-firstSpare] = true
		}
	}
	return len(syms)
}

// bind makes a first part of syms typable, and returns its length.
//
// An app looks a key up when it reads the event, in the layout as it is by
// then. So the layout changes only once the app has read all earlier keys, or
// a character would arrive as the one that took its place.
func (d *Display) bind(ctx context.Context, syms []xproto.Keysym) (int, error) {
	if err := d.loadKeymap(); err != nil {
		return 0, err
	}
	k := &d.input.keymap
	before := k.spares
	n := k.plan(syms, d.input.keys)
	if n == 0 {
		return 0, wire.Errorf(wire.Invalid, "Too many keys are held down.")
	}
	if k.spares == before {
		return n, nil
	}
	if err := d.awaitReader(ctx); err != nil {
		k.spares = before
		return 0, err
	}
	levels := make([]xproto.Keysym, 0, 2*spareCount)
	for _, sym := range k.spares {
		levels = append(levels, sym, sym)
	}
	xproto.ChangeKeyboardMapping(d.conn, spareCount, firstSpare, 2, levels)
	d.announceKeyboard()
	// Chromium also learns of the change on a second connection, in its own time.
	return n, d.awaitReader(ctx)
}

// announceKeyboard makes Chromium read the layout again, which it does only for
// a new keyboard. The server announces one whenever input comes from another
// device, so each of two devices lets go of a key that is not down.
func (d *Display) announceKeyboard() {
	const xvfbKeyboard, deviceKeyRelease, unusedKey = 7, 2, 8
	xtest.FakeInput(d.conn, d.firstInputEvent+deviceKeyRelease, unusedKey, 0, 0, 0, 0, xvfbKeyboard)
	d.fake(xproto.KeyRelease, unusedKey)
}

func (d *Display) awaitReader(ctx context.Context) error {
	err := d.awaitApp(ctx, longPatience)
	if errors.Is(err, errNoAnswer) {
		return wire.Errorf(wire.NotReady, "The app in front has stopped reading the keyboard, so the rest was not typed.")
	}
	return err
}

// keysymFor returns the keysym that types r, or 0 if none does.
func keysymFor(r rune) xproto.Keysym {
	switch {
	case r == '\n':
		return symReturn
	case r == '\t':
		return symTab
	case r == '\b':
		return symBackSpace
	case r == 0x1b:
		return symEscape
	case r < 0x20 || r >= 0x7f && r < 0xa0:
		return 0
	case r <= 0xff:
		return xproto.Keysym(r)
	}
	return symUnicode + xproto.Keysym(r)
}
