package folders

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

type unpacker struct {
	wire.Unpack
	target
	in     *bufio.Reader
	stamps []byte
}

// unpack writes a read-only copy as the agent itself, and any other as the user.
func (s *service) unpack(c *agent.Call, req wire.Unpack) error {
	shared, err := s.openShared()
	if err != nil {
		return fmt.Errorf("Cannot use ~/%s as a folder: %w", wire.SharedDir, err)
	}
	defer shared.Close()
	u := &unpacker{Unpack: req, in: bufio.NewReaderSize(c, agent.BulkBuffer)}
	if req.ReadOnly {
		err = u.run(c, shared)
	} else {
		err = s.AsUser(func() error { return u.run(c, shared) })
	}
	if err == nil {
		err = c.Answer(nil)
	}
	if err != nil {
		return err
	}
	defer s.writeOut()
	_, err = c.Write(u.stamps)
	return err
}

func incomingName() string { return ".incoming-" + rand.Text() }

// run gives a new copy its name only once it is whole.
func (u *unpacker) run(c *agent.Call, shared *os.Root) error {
	name := u.Name
	if !u.Update {
		name = incomingName()
		if err := shared.Mkdir(name, 0o755); err != nil {
			return err
		}
		defer func() { _ = shared.RemoveAll(name) }()
	}
	if err := u.open(shared, name); err != nil {
		return err
	}
	defer u.close()
	err := errors.Join(c.Proceed(), u.entries())
	if err == nil && !u.Update {
		err = putInPlace(shared, name, u.Name)
	}
	if err == nil && u.Durable {
		err = u.flush()
	}
	return err
}

// putInPlace keeps whatever had the name.
func putInPlace(shared *os.Root, from, name string) error {
	if _, err := shared.Lstat(name); err == nil {
		if err := shared.Rename(name, "earlier-"+rand.Text()[:8]); err != nil {
			return err
		}
	}
	return shared.Rename(from, name)
}

func (u *unpacker) entries() error {
	for {
		e, err := wire.ReadEntry(u.in)
		if err != nil || e.Kind == wire.EntryEnd {
			return err
		}
		content := &io.LimitedReader{R: u.in, N: e.Size}
		stamp, err := u.place(e, content)
		// In a copy that is in use, one file that cannot be replaced stops nothing.
		if err != nil && (!u.Update || errors.Is(err, errDiskFull)) {
			return fmt.Errorf("Cannot write %s: %w", e.Path, err)
		}
		if _, err := u.in.Discard(int(content.N)); err != nil {
			return err
		}
		u.stamps = binary.BigEndian.AppendUint64(u.stamps, uint64(stamp))
	}
}

var errChanged = errors.New("it has changed")

func (u *unpacker) expect(name string, stamp wire.Stamp) error {
	if stamp != wire.StampAny && stamp != u.stamp(name) {
		return errChanged
	}
	return nil
}
