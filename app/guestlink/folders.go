package guestlink

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"time"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// folderStall is how long a guest may be silent while it lists or sends files.
const folderStall = time.Minute

// FolderSpace asks what is free on the guest's disk.
func (l *Link) FolderSpace(ctx context.Context) (wire.Space, error) {
	var space wire.Space
	err := l.do(ctx, wire.OpFolderSpace, nil, &space, shortAnswer)
	return space, err
}

// WaitTouched waits for changes under the folders that were scanned, and returns
// their paths from the home. If it fails, some may never be told.
func (l *Link) WaitTouched(ctx context.Context) ([]string, error) {
	touched := bounded[string]{max: wire.MaxTouched}
	// JSON may spell a byte with six.
	err := l.do(ctx, wire.OpFolderWait, nil, &touched, wire.MaxTouched*6*(wire.MaxEntryPath+1024))
	return touched.items, err
}

// Unpack sends the entries that fill puts, each with e.Size bytes of content,
// and returns the stamp that each got.
func (l *Link) Unpack(ctx context.Context, req wire.Unpack, fill func(put func(wire.Entry, io.Reader) error) error) ([]wire.Stamp, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c, err := l.Begin(ctx, wire.OpFolderUnpack, req, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = c.Close() }()
	// The guest answers early if it fails, as when its disk fills up.
	answer := make(chan error, 1)
	go func() {
		err := c.answer(shortAnswer, nil)
		if err != nil {
			cancel(err)
		}
		answer <- err
	}()
	out, count := bufio.NewWriterSize(c, bulkBuffer), 0
	put := func(e wire.Entry, content io.Reader) error {
		count++
		if err := wire.WriteEntry(out, e); err != nil || e.Size == 0 {
			return err
		}
		_, err := io.CopyN(out, content, e.Size)
		return err
	}
	if err := fill(put); err != nil {
		return nil, err
	}
	_ = wire.WriteEntry(out, wire.Entry{}) // Flush reports its failure.
	if err := out.Flush(); err != nil {
		return nil, err
	}
	if err := <-answer; err != nil {
		return nil, err
	}
	stamps := make([]wire.Stamp, count)
	return stamps, binary.Read(c, binary.BigEndian, stamps)
}

// Scan passes each entry under req.Paths to visit, whose error ends the scan and
// is how the caller caps it.
func (l *Link) Scan(ctx context.Context, req wire.Select, visit func(wire.Entry) error) error {
	return l.readEntries(ctx, wire.OpFolderScan, req, func(_ *bufio.Reader, next func() (wire.Entry, error)) error {
		for {
			e, err := next()
			if err != nil || e.Kind == wire.EntryEnd {
				return err
			}
			if err := visit(e); err != nil {
				return err
			}
		}
	})
}

// Fetch gets req.Paths in order, req.Bytes at most. keep reads the content of
// each file and link. got hears of every path, and whether its content was whole.
func (l *Link) Fetch(ctx context.Context, req wire.Select, keep func(wire.Entry, io.Reader) error, got func(e wire.Entry, whole bool)) error {
	return l.readEntries(ctx, wire.OpFolderFetch, req, func(in *bufio.Reader, next func() (wire.Entry, error)) error {
		room := req.Bytes
		for _, path := range req.Paths {
			e, err := next()
			if err != nil {
				return err
			}
			hasContent := e.Kind == wire.EntryFile || e.Kind == wire.EntryLink
			if e.Path != path || hasContent && e.Size > room || e.Kind == wire.EntryLink && e.Size > wire.MaxEntryPath {
				return l.Violated(fmt.Errorf("%w: a file that was not asked for", wire.ErrProtocol))
			}
			var whole byte
			if hasContent {
				room -= e.Size
				if err := keep(e, io.LimitReader(in, e.Size)); err != nil {
					return err
				}
				if whole, err = in.ReadByte(); err != nil {
					return err
				}
			}
			got(e, whole == 1)
		}
		return nil
	})
}

func (l *Link) readEntries(ctx context.Context, op wire.Op, req wire.Select, read func(*bufio.Reader, func() (wire.Entry, error)) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(folderStall, func() { cancel(fault.New(fault.GuestFailed, "The sandbox stopped sending its files.")) })
	defer stall.Stop()
	c, err := l.Begin(ctx, op, req, nil)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }()
	in := bufio.NewReaderSize(lively{c, stall}, 128<<10)
	return read(in, func() (wire.Entry, error) {
		e, err := wire.ReadEntry(in)
		return e, c.Explain(err)
	})
}

// lively puts off a timer with each read.
type lively struct {
	io.Reader
	stall *time.Timer
}

func (r lively) Read(p []byte) (int, error) {
	r.stall.Reset(folderStall)
	return r.Reader.Read(p)
}
