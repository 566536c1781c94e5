package polled

import (
	"bytes"
	"image"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"belljar/guest/wire"
)

// canvas is a screen that the test paints.
type canvas struct {
	sync.Mutex
	*image.RGBA
	shots int
}

func (c *canvas) Shoot() (Picture, error) {
	c.Lock()
	defer c.Unlock()
	c.shots++
	return Picture{Width: c.Rect.Dx(), Height: c.Rect.Dy(), Pixels: bytes.Clone(c.Pix)}, nil
}
func (*canvas) Stirred() <-chan struct{} { return nil }
func (*canvas) Close()                   {}

func (c *canvas) change(f func()) {
	c.Lock()
	defer c.Unlock()
	f()
}

// apply does what the host does with a capture, and returns the parts that came.
func apply(t *testing.T, s *Screen, mirror *image.RGBA) (parts []image.Rectangle) {
	t.Helper()
	frames, _, err := s.Capture(nil)
	for in := bytes.NewReader(frames); err == nil && in.Len() > 0; {
		kind, payload, _ := wire.ReadFrame(in, wire.MaxMessage)
		var box wire.Box
		if box, payload, err = wire.ParseScreenFrame(kind, payload); kind == wire.FrameScreenSize {
			*mirror = *image.NewRGBA(box.Rect())
			continue
		}
		parts = append(parts, box.Rect())
		for y := range box.Height {
			copy(mirror.Pix[mirror.PixOffset(box.X, box.Y+y):], payload[4*box.Width*y:][:4*box.Width])
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestTheHostsCopyAlwaysMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c, mirror := &canvas{}, &image.RGBA{}
	s := New(c)
	defer s.Close()
	for round := range 300 {
		c.change(func() {
			if round%30 == 0 {
				c.RGBA = image.NewRGBA(image.Rect(0, 0, 1+random.IntN(90), 1+random.IntN(130)))
			}
			for range random.IntN(8) {
				c.Pix[random.IntN(len(c.Pix))]++
			}
		})
		if apply(t, s, mirror); mirror.Rect != c.Rect || !bytes.Equal(mirror.Pix, c.Pix) {
			t.Fatalf("round %d: the copy differs", round)
		}
	}
}

func TestOnlyAChangeIsAnnouncedAndSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, mirror := &canvas{RGBA: image.NewRGBA(image.Rect(0, 0, 200, 100))}, &image.RGBA{}
		s := New(c)
		defer s.Close()
		apply(t, s, mirror)
		if time.Sleep(time.Minute); len(s.Changed()) > 0 {
			t.Error("a still screen was announced")
		}
		c.change(func() { c.Pix[c.PixOffset(70, 40)], c.shots = 1, 0 })
		time.Sleep(time.Minute)
		c.change(func() {
			if len(s.Changed()) == 0 || c.shots != 1 {
				t.Errorf("%d announcements after %d looks", len(s.Changed()), c.shots)
			}
		})
		if parts := apply(t, s, mirror); len(parts) != 1 || parts[0] != image.Rect(70, 40, 71, 41) {
			t.Errorf("one pixel came as %v", parts)
		}
	})
}
