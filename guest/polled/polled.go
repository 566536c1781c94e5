// Package polled finds what has changed on a screen that can only be read whole.
package polled

import (
	"bytes"
	"image"
	"sync"
	"time"

	"belljar/guest/wire"
)

const (
	// bandRows is the height of the bands, each of which gives one rectangle at most.
	bandRows = 32
	// The screen is read often for a while after a capture or input, and then seldom.
	quickPoll = 30 * time.Millisecond
	slowPoll  = 300 * time.Millisecond
	quickFor  = 2 * time.Second
)

// Picture is the whole screen at one moment.
type Picture struct {
	Width, Height int
	// Pixels are rows of B, G, R and an unused byte. They last until the next Shoot.
	Pixels  []byte
	Pointer image.Point
	// Cursor is the same value for as long as the pointer looks the same. It may be nil.
	Cursor *Cursor
}

// Cursor is the pointer's picture, as wire.FrameCursor has it.
type Cursor struct {
	Box    wire.Box
	Pixels []byte
}

// Camera reads a screen.
type Camera interface {
	Shoot() (Picture, error)
	// Stirred returns a channel that closes at the next input. It is called concurrently.
	Stirred() <-chan struct{}
	Close()
}

// Screen is an agent.Screen. It looks for news only while the host knows of none.
type Screen struct {
	changed chan struct{}

	mu     sync.Mutex
	camera Camera
	sent   Picture
	// stop ends the looking that the last Capture started.
	stop chan struct{}
}

// New returns a screen that owns the camera.
func New(camera Camera) *Screen {
	return &Screen{camera: camera, changed: make(chan struct{}, 1), stop: make(chan struct{})}
}

// Changed receives when the screen differs from the last capture.
func (s *Screen) Changed() <-chan struct{} { return s.changed }

// Lost never closes: Capture reports a screen that has gone.
func (*Screen) Lost() <-chan struct{} { return nil }

// Close closes the camera.
func (s *Screen) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.stop)
	s.camera.Close()
}

// Capture appends frames for all that has changed, and returns the pointer's position.
func (s *Screen) Capture(dst []byte) ([]byte, image.Point, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.stop)
	s.stop = make(chan struct{})
	select {
	case <-s.changed: // What it announced is about to be sent.
	default:
	}
	now, err := s.camera.Shoot()
	if err != nil {
		return nil, image.Point{}, err
	}
	if now.Width != s.sent.Width || now.Height != s.sent.Height {
		whole := wire.Box{Width: now.Width, Height: now.Height}
		dst = wire.AppendScreenFrame(dst, wire.FrameScreenSize, whole, nil)
		dst = wire.AppendScreenFrame(dst, wire.FramePixels, whole, now.Pixels)
		s.sent.Pixels = bytes.Clone(now.Pixels)
	} else {
		dst = appendChanges(dst, s.sent.Pixels, now)
	}
	if now.Cursor != nil && now.Cursor != s.sent.Cursor {
		dst = wire.AppendScreenFrame(dst, wire.FrameCursor, now.Cursor.Box, now.Cursor.Pixels)
	}
	now.Pixels = s.sent.Pixels
	s.sent = now
	go s.look(s.stop)
	return dst, now.Pointer, nil
}

// appendChanges also brings sent up to date.
func appendChanges(dst, sent []byte, now Picture) []byte {
	stride := 4 * now.Width
	var part []byte
	for top := 0; top < now.Height; top += bandRows {
		var changed image.Rectangle
		for y := top; y < min(top+bandRows, now.Height); y++ {
			was, is := sent[y*stride:][:stride], now.Pixels[y*stride:][:stride]
			if bytes.Equal(was, is) {
				continue
			}
			first, last := 0, stride-1
			for was[first] == is[first] {
				first++
			}
			for was[last] == is[last] {
				last--
			}
			changed = changed.Union(image.Rect(first/4, y, last/4+1, y+1))
			copy(was, is)
		}
		if changed.Empty() {
			continue
		}
		part = part[:0]
		for y := changed.Min.Y; y < changed.Max.Y; y++ {
			part = append(part, now.Pixels[y*stride+4*changed.Min.X:][:4*changed.Dx()]...)
		}
		dst = wire.AppendScreenFrame(dst, wire.FramePixels, wire.BoxOf(changed), part)
	}
	return dst
}

func (s *Screen) look(stop <-chan struct{}) {
	for busy := time.Now(); ; {
		pause, stirred := quickPoll, (<-chan struct{})(nil)
		if time.Since(busy) > quickFor {
			pause, stirred = slowPoll, s.camera.Stirred()
		}
		select {
		case <-stop:
			return
		case <-stirred:
			busy = time.Now()
		case <-time.After(pause):
		}
		if s.announce(stop) {
			return
		}
	}
}

// announce reports whether the looking is over.
func (s *Screen) announce(stop <-chan struct{}) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-stop:
		return true
	default:
	}
	now, err := s.camera.Shoot()
	if err == nil && now.Width == s.sent.Width && now.Pointer == s.sent.Pointer && now.Cursor == s.sent.Cursor && bytes.Equal(now.Pixels, s.sent.Pixels) {
		return false
	}
	s.changed <- struct{}{} // The capture that started this look emptied it.
	return true
}
