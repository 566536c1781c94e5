package files

import (
	"io"
	"os"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

const (
	pageSize = 4096
	// maxUnsized caps a file whose stated size is not to be believed, as in /proc.
	maxUnsized = 16 << 20
	// directFrom is the length from which a read skips the page cache.
	directFrom = 8 << 20
)

// Read serves wire.OpRead.
func Read(c *agent.Call, req wire.Read) error {
	c.Context() // It makes writes fail if the host gives up.
	if req.Offset < 0 {
		return wire.Errorf(wire.Invalid, "The offset is negative.")
	}
	return attempt("read", req.Path, func(path string) error {
		f, info, err := openRegular(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		if info.Size <= pageSize {
			return sendSmall(c, f, info, req)
		}
		if err := c.Answer(info); err != nil {
			return err
		}
		return transfer(func(block []byte) error { return send(c, f, req.Offset, req.Span(info.Size), block) })
	})
}

// openRegular looks before it opens, since opening a device can act on it, and
// again after, since the file may have been swapped.
func openRegular(path string) (*os.File, wire.FileInfo, error) {
	info, err := os.Stat(path)
	if err == nil {
		err = requireRegular(path, info)
	}
	if err != nil {
		return nil, wire.FileInfo{}, err
	}
	f, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return nil, wire.FileInfo{}, err
	}
	if info, err = f.Stat(); err == nil {
		err = requireRegular(path, info)
	}
	if err != nil {
		_ = f.Close()
		return nil, wire.FileInfo{}, err
	}
	return f, describe(info), nil
}

func sendSmall(c *agent.Call, f *os.File, info wire.FileInfo, req wire.Read) error {
	data, err := io.ReadAll(io.LimitReader(f, maxUnsized))
	if err != nil {
		return err
	}
	info.Size = int64(len(data))
	if err := c.Answer(info); err != nil {
		return err
	}
	_, err = c.Write(data[min(req.Offset, info.Size):][:req.Span(info.Size)])
	return err
}

func send(w io.Writer, f *os.File, offset, length int64, block []byte) error {
	setDirect(f, length >= directFrom)
	for end := offset + length; offset < end; {
		// Direct reads start and end on a page.
		from := offset &^ (pageSize - 1)
		n, err := readAt(f, block, from)
		if err != nil {
			return err
		}
		to := min(from+int64(n), end)
		if to <= offset {
			return io.ErrUnexpectedEOF
		}
		if _, err := w.Write(block[offset-from : to-from]); err != nil {
			return err
		}
		offset = to
	}
	return nil
}
