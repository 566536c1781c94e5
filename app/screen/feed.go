package screen

import (
	"context"
	"fmt"
	"image"
	"io"
	"slices"

	"belljar/app/guestlink"
	"belljar/guest/wire"
)

// maxPatches caps the parts of one update.
const maxPatches = 1024

// feed is one call of the screen protocol. The mirror's mu guards its state.
type feed struct {
	call            *guestlink.Call
	start           image.Rectangle // the screen's bounds, if it goes on from a kept picture
	asked, answered uint64
	dirty           bool
	err             error
}

// update is all that answers one request. It is applied at once, so that no
// screenshot shows half of it.
type update struct {
	bounds  image.Rectangle
	patches []patch
	data    []byte // holds the payload of every frame
	cursor  *Cursor
	pointer image.Point
	// workMS is the running time of the guest's apps, if it was told.
	workMS *uint16
}

// patch is a part of the screen, whose pixels start at an offset in the data.
type patch struct {
	rect image.Rectangle
	at   int
}

// Sync returns once the mirror holds all that was drawn before the call.
func (m *Mirror) Sync(ctx context.Context) error { return m.sync(ctx, 0) }

func (m *Mirror) sync(ctx context.Context, request byte) error {
	f, err := m.openFeed(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	f.asked++
	turn := f.asked
	m.mu.Unlock()
	go func() {
		if _, err := f.call.Write([]byte{request}); err != nil {
			_ = f.call.Close()
		}
	}()
	var failure error
	if err := m.await(ctx, func() bool {
		if f.answered < turn {
			failure = f.err
		}
		return f.answered >= turn || failure != nil
	}); err != nil {
		return err
	}
	return failure
}

// stale reports whether a Sync may bring something new. The caller holds mu.
func (m *Mirror) stale() bool { return m.feed == nil || m.feed.dirty || m.feed.err != nil }

func (m *Mirror) openFeed(ctx context.Context) (*feed, error) {
	select {
	case m.opening <- struct{}{}:
		defer func() { <-m.opening }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	m.mu.Lock()
	f := m.feed
	alive, kept := f != nil && f.err == nil, m.kept
	m.kept = ""
	m.mu.Unlock()
	if alive {
		return f, nil
	}

	// The caller may give up on the opening, but the feed outlives the caller.
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })
	var goesOn bool
	call, err := m.link.Begin(life, wire.OpScreen, wire.KeptScreen{Name: kept}, &goesOn)
	detach()
	if err != nil {
		end(err)
		return nil, err
	}
	f = &feed{call: call}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.feed = f
	if goesOn {
		f.start = m.pixels.Rect
	}
	go func() {
		err := call.Explain(m.receive(f, call))
		end(err)
		m.mu.Lock()
		defer m.mu.Unlock()
		f.err = err
		m.announce()
	}()
	return f, nil
}

// receive applies what the guest sends, until that fails.
func (m *Mirror) receive(f *feed, in io.Reader) error {
	u := update{bounds: f.start}
	for {
		kind, err := u.read(in)
		if err != nil {
			return err
		}
		if kind != wire.FrameSynced && kind != wire.FrameDirty {
			continue
		}
		if err := m.finish(f, kind, &u); err != nil {
			return err
		}
		u = update{bounds: u.bounds, patches: u.patches[:0], data: u.data[:0]}
	}
}

func (m *Mirror) finish(f *feed, kind wire.FrameKind, u *update) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case kind == wire.FrameDirty && !f.dirty && len(u.patches) == 0:
		f.dirty = true
	case kind == wire.FrameSynced && f.answered < f.asked && !u.bounds.Empty():
		f.answered++
		f.dirty = false
		m.apply(u)
	default:
		return fmt.Errorf("%w: a screen frame of kind %d that was not asked for", wire.ErrProtocol, kind)
	}
	m.announce()
	return nil
}

// read adds one frame to the update.
func (u *update) read(in io.Reader) (wire.FrameKind, error) {
	// The parts of an update do not overlap, so one screen and one cursor is all there can be.
	room := 4*(u.bounds.Dx()*u.bounds.Dy()+wire.MaxCursorSide*wire.MaxCursorSide) + wire.BoxSize*(maxPatches+3)
	kind, n, err := wire.ReadHeader(in, room-len(u.data))
	if err != nil {
		return 0, err
	}
	at := len(u.data)
	u.data = slices.Grow(u.data, n)[:at+n]
	if _, err := io.ReadFull(in, u.data[at:]); err != nil {
		return 0, err
	}
	box, pixels, err := wire.ParseScreenFrame(kind, u.data[at:])
	if err != nil {
		return 0, err
	}
	side, rect := max(box.Width, box.Height), box.Rect()
	switch {
	case kind == wire.FrameScreenSize && side <= wire.MaxScreenSide && rect.Min == image.Point{} && len(u.patches) == 0:
		u.bounds = rect
	case kind == wire.FramePixels && !rect.Empty() && rect.In(u.bounds) && len(u.patches) < maxPatches:
		u.patches = append(u.patches, patch{rect, at + wire.BoxSize})
	case kind == wire.FrameCursor && side <= wire.MaxCursorSide:
		u.cursor = newCursor(box, pixels)
	case kind == wire.FrameSynced:
		u.pointer = image.Pt(min(box.X, u.bounds.Max.X-1), min(box.Y, u.bounds.Max.Y-1))
		if box.Height == 1 {
			u.workMS = new(uint16(box.Width))
		}
	case kind == wire.FrameDirty:
	default:
		return 0, fmt.Errorf("%w: a screen frame of kind %d for %v", wire.ErrProtocol, kind, rect)
	}
	return kind, nil
}

func newCursor(box wire.Box, bgra []byte) *Cursor {
	img := image.NewRGBA(image.Rect(0, 0, box.Width, box.Height))
	for i := 0; i < len(bgra); i += 4 {
		a := bgra[i+3]
		copy(img.Pix[i:], []byte{min(bgra[i+2], a), min(bgra[i+1], a), min(bgra[i], a), a})
	}
	return &Cursor{Image: img, Hot: image.Pt(min(box.X, max(box.Width-1, 0)), min(box.Y, max(box.Height-1, 0)))}
}
