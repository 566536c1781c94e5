package rfb

import (
	"bytes"
	"context"
	"errors"
	"image"
	"io"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"belljar/guest/wire"
)

func key(keysym uint32, down bool) wire.Input {
	return wire.Input{Kind: wire.InputKey, Keysym: keysym, Down: down, Exact: true}
}

func button(b wire.Button, down bool) wire.Input {
	return wire.Input{Kind: wire.InputButton, Button: b, Down: down}
}

func move(x, y int) wire.Input { return wire.Input{Kind: wire.InputMove, X: x, Y: y} }

func TestKeysArriveAsThePersonMeantThem(t *testing.T) {
	const keypadSeven = 0xffb7
	for name, c := range map[string]struct{ pressed, want []uint32 }{
		"a capital under Caps Lock":          {[]uint32{keyCapsLock, 'A'}, []uint32{'A'}},
		"Ctrl+A under Caps Lock":             {[]uint32{keyControlLeft, 'A'}, []uint32{keyControlLeft, 'a'}},
		"Ctrl+Shift+T under Caps Lock":       {[]uint32{keyControlLeft, keyShiftLeft, 't'}, []uint32{keyControlLeft, keyShiftLeft, 'T'}},
		"a character made with AltGr":        {[]uint32{keyAltGr, '@'}, []uint32{'@'}},
		"a keypad digit under Num Lock":      {[]uint32{keyNumLock, keypadSeven}, []uint32{'7'}},
		"a character beyond Latin":           {[]uint32{0x1004eac}, []uint32{0x1004eac}},
		"a number that is no keysym":         {[]uint32{0, 0xffffffff}, nil},
		"a key that repeats while it's down": {[]uint32{'x', 'x'}, []uint32{'x', 'x'}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDesk()
				v := connect(t, d, d)
				var want []wire.Input
				for _, keysym := range c.pressed {
					v.send(keyMessage(keysym, true))
				}
				for _, keysym := range c.want {
					want = append(want, key(keysym, true))
				}
				for _, keysym := range c.pressed {
					v.send(keyMessage(keysym, false))
				}
				for _, keysym := range slices.Compact(c.want) {
					want = append(want, key(keysym, false))
				}
				require.Equal(t, want, d.received())
			})
		})
	}
}

func TestButtonsAndWheel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		v := connect(t, d, d)
		for _, buttons := range []byte{1, 2, 4, 8, 16, 32, 64} {
			v.send(pointerMessage(5, 6, buttons), pointerMessage(5, 6, 0))
		}
		v.send(pointerMessage(5, 6, 0x80, 1), pointerMessage(5, 6, 0x80, 2), pointerMessage(9999, 9999, 0))
		got := d.received()
		require.Equal(t, move(299, 99), got[len(got)-2], "the pointer stays on the screen")
		require.Equal(t, []wire.Input{
			button(wire.Left, true), button(wire.Left, false),
			button(wire.Middle, true), button(wire.Middle, false),
			button(wire.Right, true), button(wire.Right, false),
			{Kind: wire.InputScroll, Y: -1}, {Kind: wire.InputScroll, Y: 1},
			{Kind: wire.InputScroll, X: -1}, {Kind: wire.InputScroll, X: 1},
			button(wire.Back, true), button(wire.Back, false),
			button(wire.Forward, true), button(wire.Forward, false),
		}, slices.DeleteFunc(got, func(step wire.Input) bool { return step.Kind == wire.InputMove }))
	})
}

func TestWhileTheGuestIsBusyMovesMergeAndTheScreenGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		d.busy = make(chan struct{})
		v := connect(t, d, d)
		v.send(pointerMessage(1, 1, 0))
		synctest.Wait()
		for i := range 2 * maxQueuedInput {
			v.send(pointerMessage(i%200, 2, 0))
		}
		v.send(pointerMessage(10, 10, 1), pointerMessage(20, 20, 1), pointerMessage(30, 30, 0))
		v.update(false)
		close(d.busy)
		require.Equal(t, []wire.Input{
			move(1, 1), move(10, 10), button(wire.Left, true), move(30, 30), button(wire.Left, false),
		}, d.received())
	})
}

func TestWhatTheClientHoldsIsReleasedHoweverItGoes(t *testing.T) {
	for name, c := range map[string]struct {
		leave func(*viewer)
		want  error
	}{
		"it closes":        {func(v *viewer) { _ = v.conn.Close() }, nil},
		"it is thrown out": {func(v *viewer) { v.cancel() }, context.Canceled},
		"it sends rubbish": {func(v *viewer) { v.send([]byte{99}) }, ErrProtocol},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDesk()
				v := connect(t, d, d)
				v.send(keyMessage(keyAltLeft, true), keyMessage('a', true), keyMessage('a', false), pointerMessage(1, 1, 1))
				before := len(d.received())
				c.leave(v)
				require.ErrorIs(t, v.result(), c.want)
				require.Equal(t, []wire.Input{button(wire.Left, false), key(keyAltLeft, false)}, d.received()[before:])
			})
		})
	}
}

func TestAViewOnlyClientIsServedThoughItSendsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDesk()
		v := connect(t, d, nil)
		clipboard := []byte{typeCutText, 0, 0, 0, 0, 0, 0, 2, 'h', 'i'}
		v.send(keyMessage('a', true), pointerMessage(1, 1, 1), clipboard)
		v.update(false)
		require.Equal(t, d.pixels, v.canvas.pixels)
	})
}

func TestAClientPastABoundIsDropped(t *testing.T) {
	var manyKeys []byte
	for i := range uint32(maxHeldKeys + 1) {
		manyKeys = append(manyKeys, keyMessage(0x100+i, true)...)
	}
	for name, message := range map[string][]byte{
		"clipboard":          {typeCutText, 0, 0, 0, 0x7f, 0xff, 0xff, 0xff},
		"extended clipboard": {typeCutText, 0, 0, 0, 0x80, 0, 0, 0},
		"encodings":          {typeSetEncodings, 0, 0xff, 0xff},
		"pixel format":       make([]byte, 20),
		"held keys":          manyKeys,
		"waiting input":      bytes.Repeat(keyMessage('a', true), 2*maxQueuedInput+1),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newDesk()
				d.busy = make(chan struct{})
				v := connect(t, d, d)
				_, _ = v.conn.Write(message) // It may be dropped before the end.
				synctest.Wait()
				close(d.busy)
				require.ErrorIs(t, v.result(), ErrProtocol)
			})
		})
	}
}

// FuzzClientMessages holds that, whatever a client sends, the pointer stays on
// the screen and nothing stays down once it has gone.
func FuzzClientMessages(f *testing.F) {
	bounds := image.Rect(0, 0, 300, 100)
	f.Add(slices.Concat(keyMessage(keyControlLeft, true), keyMessage('A', true), pointerMessage(400, 5, 0xff)))
	f.Add(slices.Concat(encodingsMessage(encodingExtraButtons), pointerMessage(1, 1, 0x80, 3), requestMessage(false, bounds)))
	f.Add(slices.Concat([]byte{typeCutText, 0, 0, 0, 0xff, 0xff, 0xff, 0xff, 1, typeSetPixelFormat, 0, 0, 0}, pixelFormat[:]))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, queue, out := &desk{}, newInputQueue(), &painter{bounds: bounds}
		err := listen(&parser{r: bytes.NewReader(data)}, out, newTranslator(), queue, nil)
		require.True(t, errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, ErrProtocol), "%v", err)
		queue.close()
		require.NoError(t, queue.deliver(t.Context(), d))

		down := map[wire.Input]bool{}
		for _, step := range d.input {
			require.True(t, step.Kind != wire.InputMove || image.Pt(step.X, step.Y).In(bounds))
			down[wire.Input{Button: step.Button, Keysym: step.Keysym}] = step.Down
		}
		for control, isDown := range down {
			require.False(t, isDown, "%+v stays down", control)
		}
		for _, area := range out.due.damage {
			require.True(t, area.In(bounds))
		}
	})
}
