package history

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/jpeg"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/timeline"
)

const (
	// drawTime is how long an app gets to show what an action did.
	drawTime = 400 * time.Millisecond
	// answerTime keeps the work on a thumbnail away from the answer to its step.
	answerTime = 60 * time.Millisecond
	syncTime   = 2 * time.Second

	thumbnailSide    = 640
	thumbnailQuality = 60
)

// Screen is the part of a screen's mirror that a Camera uses.
type Screen interface {
	Sync(context.Context) error
	Size() (width, height int)
	CopyRect(image.Rectangle) *image.RGBA
}

// Camera takes thumbnails in the background. Actions in quick succession share one.
type Camera struct {
	mu   sync.Mutex
	next *shot
}

type shot struct {
	screen  Screen
	untaken context.Context
	timer   *time.Timer
	due     time.Time

	done chan struct{}
	jpeg []byte
	size client.Screen
}

// Shoot gives an entry the screen as it is a moment from now. It gets none if
// untaken has ended by then, or the guest does not answer.
func (c *Camera) Shoot(untaken context.Context, screen Screen) timeline.Finish {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.next
	if s == nil || s.screen != screen || s.untaken != untaken {
		s = &shot{screen: screen, untaken: untaken, due: time.Now().Add(drawTime), done: make(chan struct{})}
		c.next, s.timer = s, time.AfterFunc(drawTime, func() { c.take(s) })
	}
	return func(e *client.TimelineEvent) []byte {
		if <-s.done; s.jpeg != nil {
			e.Screen = &s.size
		}
		return s.jpeg
	}
}

// Hurry says that the screen is drawn already, as its screenshot was just taken.
func (c *Camera) Hurry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.next; s != nil && time.Until(s.due) > answerTime && s.timer.Stop() {
		s.due = time.Now().Add(answerTime)
		s.timer.Reset(answerTime)
	}
}

func (c *Camera) take(s *shot) {
	defer close(s.done)
	c.mu.Lock()
	if c.next == s {
		c.next = nil
	}
	c.mu.Unlock()

	// Without a sync, the mirror might still show the end of a takeover.
	ctx, cancel := context.WithTimeout(s.untaken, syncTime)
	defer cancel()
	if s.screen.Sync(ctx) != nil {
		return
	}
	s.size.Width, s.size.Height = s.screen.Size()
	whole := s.screen.CopyRect(image.Rect(0, 0, s.size.Width, s.size.Height))
	var out bytes.Buffer
	if s.untaken.Err() == nil && jpeg.Encode(&out, shrink(whole), &jpeg.Options{Quality: thumbnailQuality}) == nil {
		s.jpeg = out.Bytes()
	}
}

// shrink halves a picture until it fits. x/image/draw takes ten times as long.
func shrink(from *image.RGBA) *image.RGBA {
	width, height := from.Rect.Dx(), from.Rect.Dy()
	if max(width, height) <= thumbnailSide || min(width, height) < 2 {
		return from
	}
	to := image.NewRGBA(image.Rect(0, 0, width/2, height/2))
	for y := range height / 2 {
		upper, lower, out := from.Pix[2*y*from.Stride:], from.Pix[(2*y+1)*from.Stride:], to.Pix[y*to.Stride:]
		for x := range width / 2 {
			pair := mean(binary.LittleEndian.Uint64(upper[8*x:]), binary.LittleEndian.Uint64(lower[8*x:]))
			binary.LittleEndian.PutUint32(out[4*x:], uint32(mean(pair, pair>>32)))
		}
	}
	return shrink(to)
}

// mean works on each of the eight bytes at once.
func mean(a, b uint64) uint64 { return a&b + (a^b)&0xfefefefefefefefe>>1 }
