package guestlink

import (
	"context"
	"io"

	"belljar/guest/wire"
)

// SetScreenSize returns once the desktop has been laid out for the size.
func (l *Link) SetScreenSize(ctx context.Context, width, height int) error {
	return l.do(ctx, wire.OpScreenSize, wire.ScreenSize{Width: width, Height: height}, nil, shortAnswer)
}

// Sound returns what the guest plays from now on. The caller caps its rate.
func (l *Link) Sound(ctx context.Context) (io.ReadCloser, error) {
	return l.Begin(ctx, wire.OpSound, nil, nil)
}
