package guestlink

import (
	"context"
	"errors"
	"fmt"
	"io"

	"belljar/guest/wire"
)

const (
	bulkBuffer = 512 << 10
	// entryBytes is the most that one FileInfo takes, its name fully escaped.
	entryBytes = 2048
)

// ReadFile opens a regular file. The reader yields exactly req.Span(info.Size)
// bytes or fails.
func (l *Link) ReadFile(ctx context.Context, req wire.Read) (wire.FileInfo, io.ReadCloser, error) {
	var info wire.FileInfo
	c, err := l.Begin(ctx, wire.OpRead, req, &info)
	if err != nil {
		return info, nil, err
	}
	if info.Size < 0 {
		_ = c.Close()
		return info, nil, l.Violated(fmt.Errorf("%w: a negative file size", wire.ErrProtocol))
	}
	return info, &content{call: c, left: req.Span(info.Size)}, nil
}

// content is a known number of bytes on a call.
type content struct {
	call *Call
	left int64
}

func (c *content) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	n, err := c.call.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	return n, err
}

func (c *content) WriteTo(w io.Writer) (int64, error) {
	// The wrappers hide WriteTo and ReadFrom, which would not use the buffer.
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{c}, make([]byte, min(c.left+1, bulkBuffer)))
}

func (c *content) Close() error { return c.call.Close() }

// WriteFile replaces a file with all that r holds, or leaves it as it was. It
// returns r's own errors unchanged.
func (l *Link) WriteFile(ctx context.Context, path string, r io.Reader) error {
	return l.send(ctx, wire.OpWrite, wire.Path{Path: path}, r, nil)
}

// send makes a call that takes data frames, and then answers again.
func (l *Link) send(ctx context.Context, op wire.Op, args any, r io.Reader, result any) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c, err := l.Begin(ctx, op, args, nil)
	if err != nil {
		return err
	}
	// The guest answers early if it fails, as when its disk fills up.
	answer := make(chan error, 1)
	go func() {
		err := c.answer(shortAnswer, result)
		if err != nil {
			cancel(err)
		}
		answer <- err
	}()
	if err := sendContent(c, r); err != nil {
		return err
	}
	return <-answer
}

func sendContent(c *Call, r io.Reader) error {
	frame := make([]byte, wire.HeaderSize+bulkBuffer)
	for {
		n, err := fill(r, frame[wire.HeaderSize:])
		if err != nil && err != io.EOF { //nolint:errorlint // Only a bare io.EOF is a clean end.
			return err
		}
		if n > 0 {
			wire.PutHeader(frame[:wire.HeaderSize+n], wire.FrameData)
			if _, err := c.Write(frame[:wire.HeaderSize+n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return wire.WriteFrame(c, wire.FrameEnd, nil)
		}
	}
}

// fill is io.ReadFull, except that it tells the end of r from a reader that
// was cut off, which reports io.ErrUnexpectedEOF itself.
func fill(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var read int
		read, err = r.Read(p[n:])
		n += read
	}
	return n, err
}

// Stat describes a file, following links.
func (l *Link) Stat(ctx context.Context, path string) (wire.FileInfo, error) {
	var info wire.FileInfo
	err := l.do(ctx, wire.OpStat, wire.Path{Path: path}, &info, shortAnswer)
	return info, err
}

// Remove deletes a file or folder.
func (l *Link) Remove(ctx context.Context, req wire.Remove) error {
	return l.do(ctx, wire.OpRemove, req, nil, shortAnswer)
}

// List reads a folder.
func (l *Link) List(ctx context.Context, req wire.List) (wire.Listing, error) {
	var got struct {
		wire.Listing
		Entries bounded[wire.FileInfo] `json:"entries"`
	}
	got.Entries.max = req.Max
	err := l.do(ctx, wire.OpList, req, &got, req.Max*entryBytes+shortAnswer)
	got.Listing.Entries = got.Entries.items
	return got.Listing, err
}
