package rfb

import (
	"bufio"
	"context"
	"image"
	"io"
	"sync"
	"time"

	"belljar/app/screen"
)

const (
	// frameTime caps the rate of updates, which the guest would otherwise set.
	frameTime   = time.Second / 60
	writeBuffer = 256 << 10
)

// painter sends the screen's changes, no faster than the client asks for them.
type painter struct {
	out    *bufio.Writer
	screen Screen
	asked  chan struct{}

	mu        sync.Mutex
	bounds    image.Rectangle // the screen as the client knows it
	encodings setEncodings
	waiting   bool  // the client has asked for an update
	due       frame // what it has yet to be sent
}

// frame is the content of one update.
type frame struct {
	damage []image.Rectangle
	cursor *screen.Cursor
	// acceptButtons tells the client that it may send the extra buttons.
	acceptButtons bool
	// resized, unless empty, is the screen's new bounds.
	resized image.Rectangle
}

func newPainter(w io.Writer, source Screen, bounds image.Rectangle) *painter {
	return &painter{out: bufio.NewWriterSize(w, writeBuffer), screen: source, bounds: bounds, asked: make(chan struct{}, 1)}
}

func (p *painter) use(m setEncodings) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.encodings = m
	p.due.acceptButtons = m.extraButtons
}

func (p *painter) request(m updateRequest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting = true
	if !m.incremental {
		p.due.damage = addDamage(p.due.damage, p.bounds, m.area)
	}
	signal(p.asked)
}

func (p *painter) note(change screen.Update) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A client that cannot follow goes on seeing the part of the screen that it knows.
	if now := (image.Rectangle{Max: image.Pt(p.screen.Size())}); now != p.bounds && p.encodings.resizes {
		p.bounds, p.due.resized, p.due.damage = now, now, []image.Rectangle{now}
	}
	p.due.damage = addDamage(p.due.damage, p.bounds, change.Rects...)
	if change.Cursor != nil {
		p.due.cursor = change.Cursor
	}
}

// inside moves a point onto the screen.
func (p *painter) inside(at image.Point) image.Point {
	p.mu.Lock()
	defer p.mu.Unlock()
	return image.Pt(min(at.X, p.bounds.Max.X-1), min(at.Y, p.bounds.Max.Y-1))
}

// take returns the next frame, if the client waits for one and there is one.
func (p *painter) take() (frame, setEncodings, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := p.due
	if !p.encodings.cursor {
		next.cursor = nil
	}
	if !p.waiting || len(next.damage) == 0 && next.cursor == nil && !next.acceptButtons {
		return frame{}, p.encodings, false
	}
	p.waiting, p.due = false, frame{}
	// A new size must be an update's last piece, so the pixels go in the one after.
	if !next.resized.Empty() {
		p.due.damage, next.damage = next.damage, nil
	}
	return next, p.encodings, true
}

func (p *painter) run(ctx context.Context, changes Changes) error {
	ctx, stop := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop(nil)
	changed := make(chan screen.Update)
	watching.Go(func() { stop(forward(ctx, changes, changed)) })

	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-p.asked:
		case change := <-changed:
			p.note(change)
		}
		if next, encodings, ok := p.take(); ok {
			started := time.Now()
			if err := writeUpdate(p.out, p.encode(next, encodings)); err != nil {
				return err
			}
			time.Sleep(frameTime - time.Since(started))
		}
	}
}

func forward(ctx context.Context, changes Changes, to chan<- screen.Update) error {
	for {
		change, err := changes.Next(ctx)
		if err != nil {
			return err
		}
		select {
		case to <- change:
		case <-ctx.Done():
			return nil
		}
	}
}

func (p *painter) encode(next frame, encodings setEncodings) []piece {
	var pieces []piece
	if next.acceptButtons {
		pieces = append(pieces, piece{encoding: encodingExtraButtons})
	}
	if next.cursor != nil {
		pieces = append(pieces, cursorPiece(next.cursor))
	}
	for _, area := range next.damage {
		pixels := p.screen.CopyRect(area)
		if encodings.fills {
			pieces = append(pieces, split(pixels)...)
		} else {
			pieces = append(pieces, rawPiece(pixels, area))
		}
	}
	if !next.resized.Empty() {
		pieces = append(pieces, piece{area: next.resized, encoding: encodingDesktopSize})
	}
	return pieces
}
