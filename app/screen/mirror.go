// Package screen keeps a copy of a guest's screen on the host, so that
// screenshots and viewers cost the guest only the pixels that changed.
package screen

import (
	"context"
	"image"
	"image/draw"
	"sync"
	"time"

	"belljar/app/guestlink"
)

// Cursor is the pointer's picture.
type Cursor struct {
	Image *image.RGBA
	// Hot is the point of Image that does the pointing.
	Hot image.Point
}

// Mirror is the host's copy of one screen.
type Mirror struct {
	link    *guestlink.Link
	opening chan struct{} // held while a feed is being opened

	mu       sync.Mutex
	feed     *feed
	kept     string        // names the picture that the first feed may go on from
	news     chan struct{} // closed and replaced whenever anything below changes
	pixels   *image.RGBA
	pointer  image.Point
	cursor   *Cursor
	version  uint64    // counts changes to pixels
	busyAt   time.Time // the last input, work, or change other than a blink
	workMS   uint16    // the running time of the guest's apps, as of workAt
	workAt   time.Time
	caret    image.Rectangle
	png      bandedPNG
	last     cachedShot
	watchers map[*Watcher]struct{}
}

// NewMirror returns a mirror of the screen behind link, which is expected to
// have the given size. It needs no closing: it ends with the link.
func NewMirror(link *guestlink.Link, width, height int) *Mirror {
	m := &Mirror{
		link: link, opening: make(chan struct{}, 1),
		news: make(chan struct{}), watchers: map[*Watcher]struct{}{},
	}
	m.resize(image.Rect(0, 0, width, height))
	return m
}

// Size is the screen's size in pixels.
func (m *Mirror) Size() (width, height int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pixels.Rect.Dx(), m.pixels.Rect.Dy()
}

// NoteInput starts the quiet period of a settled screenshot anew.
func (m *Mirror) NoteInput() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.busyAt = time.Now()
}

// Pointer asks the guest where the pointer is.
func (m *Mirror) Pointer(ctx context.Context) (image.Point, error) {
	if err := m.Sync(ctx); err != nil {
		return image.Point{}, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pointer, nil
}

// CopyRect returns a part of the screen as it was last seen, without the
// pointer. The copy's bounds are r.
func (m *Mirror) CopyRect(r image.Rectangle) *image.RGBA {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.copyRect(r)
}

func (m *Mirror) copyRect(r image.Rectangle) *image.RGBA {
	part := image.NewRGBA(r)
	draw.Draw(part, r, m.pixels, r.Min, draw.Src)
	return part
}

// announce wakes all who wait for news. The caller holds mu.
func (m *Mirror) announce() {
	close(m.news)
	m.news = make(chan struct{})
}

// await blocks until done, which runs under mu, reports true.
func (m *Mirror) await(ctx context.Context, done func() bool) error {
	for {
		m.mu.Lock()
		finished, news := done(), m.news
		m.mu.Unlock()
		if finished {
			return nil
		}
		select {
		case <-news:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
