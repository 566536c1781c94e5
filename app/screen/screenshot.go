package screen

import (
	"bytes"
	"cmp"
	"context"
	"image"
	"image/jpeg"
	"math"
	"strings"
	"time"

	"golang.org/x/image/draw"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// The formats of a screenshot.
const (
	PNG  = "png"
	JPEG = "jpeg"
)

const (
	defaultQuality = 80
	// minSyncGap keeps a moving picture from taking all of the guest's time.
	minSyncGap = 25 * time.Millisecond
)

// Options describe a screenshot. The zero value is a PNG of the whole screen, now.
type Options struct {
	Format  string
	Quality int
	Region  image.Rectangle
	Scale   float64
	Cursor  bool
	// Size, if set, is the picture's, in place of a Scale.
	Size image.Point
	// Settle is how long the screen must have been quiet, and Timeout is how
	// long to wait for that.
	Settle, Timeout time.Duration
}

// Shot is an encoded screenshot. Data is shared, and must not be changed.
type Shot struct {
	Data          []byte
	Format        string
	Width, Height int
	Settled       bool
}

// look is all that decides a screenshot's bytes.
type look struct {
	format  string
	quality int
	region  image.Rectangle
	size    image.Point
	version uint64
	cursor  *Cursor
	pointer image.Point
}

type cachedShot struct {
	look look
	data []byte
}

// Check reports what is wrong with the options for this screen.
func (m *Mirror) Check(o Options) error {
	width, height := m.Size()
	_, err := o.resolve(image.Rect(0, 0, width, height))
	return err
}

func (o Options) resolve(screen image.Rectangle) (look, error) {
	l := look{
		format:  cmp.Or(strings.ToLower(strings.TrimSpace(o.Format)), PNG),
		quality: cmp.Or(o.Quality, defaultQuality),
		region:  cmp.Or(o.Region, screen),
	}
	if l.format == "jpg" {
		l.format = JPEG
	}
	scale := cmp.Or(o.Scale, 1)
	switch {
	case l.format != PNG && l.format != JPEG:
		return l, fault.New(fault.Invalid, "%q is not a screenshot format.", o.Format).WithHint("Use png or jpeg.")
	case l.quality < 1 || l.quality > 100:
		return l, fault.New(fault.Invalid, "The quality %d is out of range.", o.Quality).WithHint("Use 1 to 100.")
	case l.region.Empty() || !l.region.In(screen):
		return l, fault.New(fault.Invalid, "The region is empty or reaches outside the screen.").
			WithHint("Give x,y,width,height within %d×%d.", screen.Dx(), screen.Dy())
	case math.IsNaN(scale) || scale <= 0 || scale*float64(max(l.region.Dx(), l.region.Dy())) > wire.MaxScreenSide:
		return l, fault.New(fault.Invalid, "The scale %g is out of range.", o.Scale).
			WithHint("Use a scale above 0 that leaves each side at most %d pixels.", wire.MaxScreenSide)
	}
	scaled := func(n int) int { return max(int(math.Round(float64(n)*scale)), 1) }
	l.size = cmp.Or(o.Size, image.Pt(scaled(l.region.Dx()), scaled(l.region.Dy())))
	return l, nil
}

// Screenshot returns a picture that holds all that was drawn before the call.
func (m *Mirror) Screenshot(ctx context.Context, o Options) (Shot, error) {
	if err := m.Check(o); err != nil {
		return Shot{}, err
	}
	settled, err := m.settle(ctx, o.Settle, time.Now().Add(o.Timeout))
	if err != nil {
		return Shot{}, err
	}
	shot, err := m.encode(o)
	shot.Settled = settled
	return shot, err
}

// settle keeps the mirror current until it has been quiet for the period, or
// the deadline comes. Quiet counts only up to a moment that a Sync vouches for.
func (m *Mirror) settle(ctx context.Context, period time.Duration, deadline time.Time) (bool, error) {
	if period == 0 {
		return true, m.Sync(ctx)
	}
	for {
		asked := time.Now()
		if err := m.sync(ctx, wire.AskWork); err != nil {
			return false, err
		}
		m.mu.Lock()
		quietAt := m.busyAt.Add(period)
		m.mu.Unlock()
		if !asked.Before(quietAt) {
			return true, nil
		}
		if !time.Now().Before(deadline) {
			return false, nil
		}
		wait, cancel := context.WithTimeout(ctx, min(time.Until(quietAt), time.Until(deadline)))
		_ = m.awaitStale(wait, asked) // If ctx has ended, Sync says so.
		cancel()
	}
}

// awaitStale waits until the guest has news, and a Sync made at last is not too recent.
func (m *Mirror) awaitStale(ctx context.Context, last time.Time) error {
	if err := m.await(ctx, m.stale); err != nil {
		return err
	}
	return sleepUntil(ctx, last.Add(minSyncGap))
}

func sleepUntil(ctx context.Context, t time.Time) error {
	select {
	case <-time.After(time.Until(t)):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (m *Mirror) encode(o Options) (Shot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l, err := o.resolve(m.pixels.Rect)
	if err != nil {
		return Shot{}, err
	}
	l.version = m.version
	if o.Cursor {
		l.cursor, l.pointer = m.cursor, m.pointer
	}
	shot := Shot{Format: l.format, Width: l.size.X, Height: l.size.Y}
	if l.format == PNG && l.region == m.pixels.Rect && l.size == l.region.Size() && l.cursor == nil {
		shot.Data = m.png.encode(m.pixels)
		return shot, nil
	}
	if m.last.look != l {
		data, err := render(m.copyRect(l.region), l)
		if err != nil {
			return Shot{}, err
		}
		m.last = cachedShot{l, data}
	}
	shot.Data = m.last.data
	return shot, nil
}

// render encodes a copy of the region, which it may draw on.
func render(img *image.RGBA, l look) ([]byte, error) {
	if c := l.cursor; c != nil {
		draw.Draw(img, c.Image.Rect.Add(l.pointer.Sub(c.Hot)), c.Image, image.Point{}, draw.Over)
	}
	if l.size != img.Rect.Size() {
		scaled := image.NewRGBA(image.Rectangle{Max: l.size})
		draw.BiLinear.Scale(scaled, scaled.Rect, img, img.Rect, draw.Src, nil)
		img = scaled
	}
	if l.format == PNG {
		return new(bandedPNG).encode(img), nil
	}
	var out bytes.Buffer
	err := jpeg.Encode(&out, img, &jpeg.Options{Quality: l.quality})
	return out.Bytes(), err
}
