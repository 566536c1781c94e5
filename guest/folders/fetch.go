package folders

import (
	"bufio"
	"path"
	"time"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

func (s *service) fetch(c *agent.Call, req wire.Select) error {
	c.Context() // So that writes fail once the host has had enough.
	if err := c.Answer(nil); err != nil {
		return err
	}
	f := fetcher{out: bufio.NewWriterSize(c, 128<<10), room: req.Bytes, block: make([]byte, 128<<10)}
	return s.AsUser(func() error {
		for _, p := range req.Paths {
			if err := f.send(path.Join(s.Home, req.Root, p), p); err != nil {
				return err
			}
		}
		defer s.writeOut()
		return f.out.Flush()
	})
}

type fetcher struct {
	out    *bufio.Writer
	room   int64
	block  []byte
	waited bool
}

// settle describes a file with a stamp that any later change is sure to alter.
func (f *fetcher) settle(describe func() (e wire.Entry, changed time.Time, err error)) (wire.Entry, error) {
	e, changed, err := describe()
	if time.Since(changed).Abs() > tick {
		return e, err
	}
	if f.waited {
		e.Stamp = wire.StampUnknown
		return e, err
	}
	f.waited = true
	time.Sleep(tick)
	return f.settle(describe)
}

// sendContent sends as many bytes as it announced, even if the file shrinks.
func (f *fetcher) sendContent(e wire.Entry, read func([]byte) (int, error)) error {
	if e.Size > f.room {
		e.Kind = wire.EntryTooLarge
		return wire.WriteEntry(f.out, e)
	}
	f.room -= e.Size
	if err := wire.WriteEntry(f.out, e); err != nil {
		return err
	}
	whole := byte(1)
	for left := e.Size; left > 0; {
		block := f.block[:min(left, int64(len(f.block)))]
		n, err := read(block)
		if err != nil || n == 0 {
			n, whole = len(block), 0
		}
		if _, err := f.out.Write(block[:n]); err != nil {
			return err
		}
		left -= int64(n)
	}
	return f.out.WriteByte(whole)
}
