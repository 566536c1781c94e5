package x11

import (
	"testing"

	"github.com/jezek/xgb/xproto"
	"pgregory.net/rapid"
)

func TestEachPlannedCharacterHasItsOwnKey(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := &keymap{layout: map[xproto.Keysym]place{'a': {code: 38}}}
		k.spares[3] = keysymFor('é')
		held := map[xproto.Keysym]xproto.Keycode{k.spares[3]: firstSpare + 3}
		var syms []xproto.Keysym
		for _, r := range rapid.SliceOfN(rapid.OneOf(rapid.Just('a'), rapid.Int32Range('一', '一'+3*spareCount)), 60, 300).Draw(t, "text") {
			syms = append(syms, keysymFor(r))
		}
		for len(syms) > 0 {
			n := k.plan(syms, held)
			if n < min(len(syms), spareCount-1) || k.spares[3] != keysymFor('é') {
				t.Fatalf("it planned %d of %d, or took the key that is held", n, len(syms))
			}
			for _, sym := range syms[:n] {
				if _, found := k.find(sym); !found {
					t.Fatalf("%x lost its key to a later character", sym)
				}
			}
			syms = syms[n:]
		}
	})
}
