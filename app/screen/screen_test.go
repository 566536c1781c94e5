package screen

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"belljar/app/fault"
	"belljar/app/guestlink/guesttest"
	"belljar/guest/wire"
)

func frame(kind wire.FrameKind, r image.Rectangle, pixels []byte) []byte {
	return wire.AppendScreenFrame(nil, kind, wire.BoxOf(r), pixels)
}

func fill(r image.Rectangle, c color.RGBA) []byte {
	return frame(wire.FramePixels, r, bytes.Repeat([]byte{c.B, c.G, c.R, 0}, r.Dx()*r.Dy()))
}

var synced = frame(wire.FrameSynced, image.Rect(5, 6, 5, 6), nil)

// scripted returns a 100×100 mirror whose guest answers request n with next(n).
func scripted(t *testing.T, next func(n int) []byte) *Mirror {
	return NewMirror(guesttest.Connect(t, func(c guesttest.Call) {
		c.Answer(nil)
		_, _ = c.Write(frame(wire.FrameScreenSize, image.Rect(0, 0, 100, 100), nil))
		for n := 0; ; n++ {
			if _, err := c.Read(make([]byte, 1)); err != nil {
				return
			}
			_, _ = c.Write(bytes.Join([][]byte{next(n), synced, frame(wire.FrameDirty, image.Rectangle{}, nil)}, nil))
		}
	}), 100, 100)
}

func TestEveryPNGMatchesWhatWasDrawn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bounds := image.Rect(0, 0, rapid.IntRange(1, 90).Draw(t, "width"), rapid.IntRange(1, 130).Draw(t, "height"))
		noise := rand.NewChaCha8([32]byte{rapid.Byte().Draw(t, "seed")})
		m, want := NewMirror(nil, bounds.Dx(), bounds.Dy()), image.NewRGBA(bounds)
		draw.Draw(want, bounds, image.Black, image.Point{}, draw.Src)
		for range 5 {
			x, y := rapid.IntRange(0, bounds.Dx()), rapid.IntRange(0, bounds.Dy())
			r := image.Rect(x.Draw(t, "x"), y.Draw(t, "y"), x.Draw(t, "x"), y.Draw(t, "y"))
			bgrx := make([]byte, 4*r.Dx()*r.Dy())
			_, _ = noise.Read(bgrx)
			for i := 0; i < len(bgrx); i += 4 {
				want.SetRGBA(r.Min.X+i/4%r.Dx(), r.Min.Y+i/4/r.Dx(), color.RGBA{bgrx[i+2], bgrx[i+1], bgrx[i], 0xff})
			}
			if !r.Empty() {
				m.apply(&update{bounds: bounds, patches: []patch{{rect: r}}, data: bgrx})
			}
			for _, region := range []image.Rectangle{bounds, bounds.Inset(min(bounds.Dx(), bounds.Dy()) / 3)} {
				shot, _ := m.encode(Options{Region: region})
				got, err := png.Decode(bytes.NewReader(shot.Data))
				part := image.NewRGBA(image.Rectangle{Max: region.Size()})
				draw.Draw(part, part.Rect, want, region.Min, draw.Src)
				if err != nil || !bytes.Equal(got.(*image.RGBA).Pix, part.Pix) {
					t.Fatalf("%v differs after drawing %v: %v", region, r, err)
				}
			}
		}
	})
}

func TestSettling(t *testing.T) {
	shade := func(n int) color.RGBA { return color.RGBA{R: uint8(n + 1)} }
	for name, c := range map[string]struct {
		next    func(n int) []byte
		settles bool
	}{
		"a bar caret":     {func(n int) []byte { return fill(image.Rect(9, 9, 10, 29), shade(n)) }, true},
		"a block caret":   {func(n int) []byte { return fill(image.Rect(9, 9, 18, 27), shade(n)) }, true},
		"idle repainting": {func(int) []byte { return fill(image.Rect(0, 0, 100, 100), shade(0)) }, true},
		"a spinner":       {func(n int) []byte { return fill(image.Rect(9, 9, 25, 25), shade(n)) }, false},
		"letters":         {func(n int) []byte { return fill(image.Rect(n%9*9, 9, n%9*9+9, 27), shade(n)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := Options{Settle: 200 * time.Millisecond, Timeout: time.Second}
			if c.settles {
				o.Timeout = time.Minute
			}
			if shot, err := scripted(t, c.next).Screenshot(t.Context(), o); err != nil || shot.Settled != c.settles {
				t.Errorf("settled is %v: %v", shot.Settled, err)
			}
		})
	}
}

func TestAStillScreenIsUnsettledWhileItsAppsWork(t *testing.T) {
	for share, settles := range map[float64]bool{0.1: true, 1: false} {
		began := time.Now()
		m := NewMirror(guesttest.Connect(t, func(c guesttest.Call) {
			c.Answer(nil)
			_, _ = c.Write(frame(wire.FrameScreenSize, image.Rect(0, 0, 100, 100), nil))
			for request := make([]byte, 1); ; {
				if _, err := c.Read(request); err != nil || request[0] != wire.AskWork {
					return
				}
				workMS := 65500 + int(share*float64(time.Since(began).Milliseconds())) // It soon wraps.
				_, _ = c.Write(wire.AppendScreenFrame(nil, wire.FrameSynced, wire.Box{Width: workMS, Height: 1}, nil))
			}
		}), 100, 100)
		m.NoteInput()
		shot, err := m.Screenshot(t.Context(), Options{Settle: 300 * time.Millisecond, Timeout: time.Second})
		if err != nil || shot.Settled != settles {
			t.Errorf("with %g of a processor, settled is %v: %v", share, shot.Settled, err)
		}
	}
}

func TestTheQuietPeriodStartsAtTheLastInput(t *testing.T) {
	m := scripted(t, func(int) []byte { return nil })
	o := Options{Settle: time.Hour}
	before, _ := m.Screenshot(t.Context(), o)
	m.NoteInput()
	if after, _ := m.Screenshot(t.Context(), o); !before.Settled || after.Settled {
		t.Errorf("settled is %v before input and %v after", before.Settled, after.Settled)
	}
}

func TestAWatcherGetsAllAndThenWhatChanged(t *testing.T) {
	changed := image.Rect(10, 20, 30, 40)
	w := scripted(t, func(n int) []byte { return fill(changed, color.RGBA{G: uint8(n)}) }).Watch()
	defer w.Close()
	for _, want := range []image.Rectangle{image.Rect(0, 0, 100, 100), changed} {
		if u, err := w.Next(t.Context()); err != nil || len(u.Rects) != 1 || u.Rects[0] != want || u.Pointer != image.Pt(5, 6) {
			t.Errorf("got %+v, %v; want %v", u, err, want)
		}
	}
}

func TestAHostileScreenIsRefused(t *testing.T) {
	whole := fill(image.Rect(0, 0, 100, 100), color.RGBA{})
	for name, frames := range map[string][]byte{
		"outside":        fill(image.Rect(99, 99, 101, 100), color.RGBA{}),
		"too few pixels": frame(wire.FramePixels, image.Rect(0, 0, 2, 2), make([]byte, 4)),
		"a huge screen":  frame(wire.FrameScreenSize, image.Rect(0, 0, 60000, 60000), nil),
		"a huge pointer": frame(wire.FrameCursor, image.Rect(0, 0, 300, 1), make([]byte, 1200)),
		"without end":    bytes.Repeat(whole, 10),
	} {
		if err := scripted(t, func(int) []byte { return frames }).Sync(t.Context()); !fault.Is(err, fault.GuestFailed) || !errors.Is(err, wire.ErrProtocol) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestBadOptionsAreInvalid(t *testing.T) {
	m := NewMirror(nil, 100, 100)
	for _, o := range []Options{{Format: "gif"}, {Quality: 101}, {Region: image.Rect(50, 50, 101, 60)}, {Scale: -1}, {Scale: 41}} {
		if err := m.Check(o); !fault.Is(err, fault.Invalid) {
			t.Errorf("%+v: %v", o, err)
		}
	}
	if shot, err := m.encode(Options{Format: " JPG", Scale: 0.001}); err != nil || shot.Format != JPEG || shot.Width != 1 {
		t.Errorf("%+v, %v", shot, err)
	}
}

func FuzzReceive(f *testing.F) {
	f.Add(bytes.Join([][]byte{
		frame(wire.FrameScreenSize, image.Rect(0, 0, 9, 9), nil), fill(image.Rect(1, 1, 3, 3), color.RGBA{R: 1}),
		frame(wire.FrameCursor, image.Rect(0, 0, 1, 1), []byte{1, 2, 3, 4}), synced,
	}, nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		m := NewMirror(nil, 4, 4)
		err := m.receive(&feed{asked: 2}, bytes.NewReader(data))
		if !errors.Is(err, wire.ErrProtocol) && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatal(err)
		}
		shot, _ := m.encode(Options{Cursor: true})
		if _, err := png.Decode(bytes.NewReader(shot.Data)); err != nil || !m.pointer.In(m.pixels.Rect) {
			t.Errorf("the pointer is at %v in %v: %v", m.pointer, m.pixels.Rect, err)
		}
	})
}
