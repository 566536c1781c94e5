// Package rfb serves a sandbox's screen to noVNC, by RFB 3.8 (RFC 6143).
//
// It has no authentication of its own: the caller has checked who is asking.
// It speaks only the pixel format that noVNC asks for, and carries no
// clipboard, which would bypass a viewer link's grants.
package rfb

import (
	"bufio"
	"context"
	"errors"
	"image"
	"io"
	"net"

	"golang.org/x/sync/errgroup"

	"belljar/app/screen"
	"belljar/guest/wire"
)

// ErrProtocol marks a client that broke the protocol or one of its bounds.
var ErrProtocol = errors.New("RFB protocol error")

// Screen has the pixels to show.
type Screen interface {
	Size() (width, height int)
	CopyRect(image.Rectangle) *image.RGBA
}

// Changes says what to show again. Its first update covers the whole screen.
type Changes interface {
	Next(context.Context) (screen.Update, error)
}

// Sink takes a viewer's mouse and keyboard.
type Sink interface {
	Send(context.Context, []wire.Input) error
}

// Desktop is what one client is served.
type Desktop struct {
	Screen  Screen
	Changes Changes
	// Input is nil for a client that may only look.
	Input Sink
	// Heard, if set, sees the input for Input as it arrives, which may be long before it is sent.
	Heard func([]wire.Input)
}

// Serve speaks to one client until it leaves, which is no error, or ctx ends.
// It closes conn, and lets go of each key and button that the client held.
func Serve(ctx context.Context, conn net.Conn, desktop Desktop) error {
	group, connected := errgroup.WithContext(ctx)
	context.AfterFunc(connected, func() { _ = conn.Close() })

	width, height := desktop.Screen.Size()
	bounds := image.Rect(0, 0, width, height)
	in := bufio.NewReader(conn)
	out := newPainter(conn, desktop.Screen, bounds)
	var input *inputQueue
	if desktop.Input != nil {
		input = newInputQueue()
		// What was typed just before leaving still arrives, hence ctx.
		group.Go(func() error { return input.deliver(ctx, desktop.Input) })
	}
	group.Go(func() error {
		if input != nil {
			defer input.close()
		}
		if err := handshake(in, conn, bounds.Size()); err != nil {
			return err
		}
		group.Go(func() error { return out.run(connected, desktop.Changes) })
		return listen(&parser{r: in}, out, newTranslator(), input, desktop.Heard)
	})

	err := group.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// listen hands each of the client's messages to the part that it is for.
func listen(messages *parser, out *painter, translate *translator, input *inputQueue, heard func([]wire.Input)) error {
	for {
		next, err := messages.next()
		if err != nil {
			return err
		}
		var steps []wire.Input
		switch m := next.(type) {
		case setEncodings:
			out.use(m)
		case updateRequest:
			out.request(m)
		case keyEvent:
			steps, err = translate.key(m)
		case pointerEvent:
			m.at = out.inside(m.at)
			steps = translate.pointer(m)
		}
		if err == nil && input != nil {
			if heard != nil {
				heard(steps)
			}
			err = input.push(steps)
		}
		if err != nil {
			return err
		}
	}
}
