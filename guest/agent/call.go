package agent

import (
	"context"
	"io"
	"time"

	"github.com/hashicorp/yamux"

	"belljar/guest/wire"
)

// Call is one call from the host. A handler either reads from it or uses its
// Context, never both.
type Call struct {
	stream *yamux.Stream
	ctx    context.Context
	// expected is true while the host is waiting for a Response.
	expected bool
}

// Context ends when the host closes the call, and writes then fail.
func (c *Call) Context() context.Context {
	if c.ctx == nil {
		ctx, cancel := context.WithCancel(context.Background())
		c.ctx = ctx
		go func() {
			defer cancel()
			for b := make([]byte, 512); ; {
				if _, err := c.stream.Read(b); err != nil {
					c.Abandon()
					return
				}
			}
		}()
	}
	return c.ctx
}

// Abandon fails the writes, now and later, that the host will not read.
func (c *Call) Abandon() { _ = c.stream.SetWriteDeadline(time.Unix(1, 0)) }

// Answer sends a Response with the result.
func (c *Call) Answer(result any) error {
	c.expected = false
	return wire.WriteResponse(c.stream, result, nil)
}

// Proceed tells the host to send its data, after which another answer is due.
func (c *Call) Proceed() error { return wire.WriteResponse(c.stream, nil, nil) }

func (c *Call) Read(p []byte) (int, error) { return c.stream.Read(p) }

// Write may be called concurrently, and keeps each p in one piece.
func (c *Call) Write(p []byte) (int, error) { return c.stream.Write(p) }

// BulkBuffer is the size of buffer at which the stream is fastest.
const BulkBuffer = 512 << 10

func sink(c *Call, size wire.Limit) error {
	if err := c.Proceed(); err != nil {
		return err
	}
	for block := make([]byte, BulkBuffer); size.Bytes > 0; size.Bytes -= BulkBuffer {
		if _, err := io.ReadFull(c, block[:min(size.Bytes, BulkBuffer)]); err != nil {
			return err
		}
	}
	return c.Answer(nil)
}

func source(c *Call, size wire.Limit) error {
	ctx, err := c.Context(), c.Answer(nil)
	for block := make([]byte, BulkBuffer); size.Bytes > 0 && err == nil && ctx.Err() == nil; size.Bytes -= BulkBuffer {
		_, err = c.Write(block[:min(size.Bytes, BulkBuffer)])
	}
	return err
}
