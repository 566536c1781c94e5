package folders

import (
	"bufio"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// tick is longer than a step of the clock that dates files. Within it, a file
// can change again and keep its stamp.
const tick = 15 * time.Millisecond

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

func (f *fetcher) send(name, rel string) error {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err == unix.ELOOP { //nolint:errorlint // It comes straight from a system call.
		return f.sendLink(name, rel)
	}
	if err != nil {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	defer unix.Close(fd)
	e, err := f.settle(fd, rel)
	switch {
	case err != nil:
		return wire.WriteEntry(f.out, failure(rel, err))
	case e.Kind != wire.EntryFile:
		return wire.WriteEntry(f.out, wire.Entry{Kind: wire.EntryGone, Path: rel})
	}
	return f.sendContent(e, func(p []byte) (int, error) { return unix.Read(fd, p) })
}

// settle describes a file with a stamp that any later change is sure to alter.
func (f *fetcher) settle(fd int, rel string) (wire.Entry, error) {
	var st unix.Stat_t
	err := unix.Fstat(fd, &st)
	e := describe(rel, &st)
	if time.Since(time.Unix(st.Ctim.Unix())).Abs() > tick {
		return e, err
	}
	if f.waited {
		e.Stamp = wire.StampUnknown
		return e, err
	}
	f.waited = true
	time.Sleep(tick)
	return f.settle(fd, rel)
}

func (f *fetcher) sendLink(name, rel string) error {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	n, err := unix.Readlink(name, f.block)
	if err != nil || n > wire.MaxEntryPath {
		return wire.WriteEntry(f.out, failure(rel, err))
	}
	e := wire.Entry{Kind: wire.EntryLink, Path: rel, Size: int64(n), Stamp: stampOf(&st)}
	return f.sendContent(e, func([]byte) (int, error) { return n, nil })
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
