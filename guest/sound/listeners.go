// Package sound gives a Linux guest's programs a place to play to, and passes
// what they play on to the host. Until one plays, nothing runs for it.
package sound

import (
	"bytes"
	"context"
	"io"
	"sync"

	"belljar/guest/wire"
)

const (
	// pieceBytes is a tenth of a second.
	pieceBytes = wire.SoundRate * wire.SoundFrameBytes / 10
	// backlog is how many pieces wait for a slow listener, which then misses some.
	backlog = 32
)

// listeners hands each piece to all who listen now. Nothing is kept for a later one.
type listeners struct {
	queues sync.Map // chan []byte → nothing
}

// pump reads whole frames until the source ends.
func (l *listeners) pump(source io.Reader) error {
	buffer := make([]byte, pieceBytes)
	for {
		n, err := source.Read(buffer)
		if odd := n % wire.SoundFrameBytes; err == nil && odd > 0 {
			_, err = io.ReadFull(source, buffer[n:n-odd+wire.SoundFrameBytes])
			n += wire.SoundFrameBytes - odd
		}
		if err != nil {
			return err
		}
		for key := range l.queues.Range {
			queue, _ := key.(chan []byte)
			select {
			case queue <- bytes.Clone(buffer[:n]):
			default:
			}
		}
	}
}

// serve calls joined once nothing more can be missed, and then writes to out until ctx ends.
func (l *listeners) serve(ctx context.Context, out io.Writer, joined func() error) error {
	queue := make(chan []byte, backlog)
	l.queues.Store(queue, nil)
	defer l.queues.Delete(queue)
	err := joined()
	for err == nil {
		select {
		case piece := <-queue:
			_, err = out.Write(piece)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}
