package folders

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// answer ends an unpacking that went well.
func (s *service) answer(c *agent.Call, stamps []byte) error {
	if err := c.Answer(nil); err != nil {
		return err
	}
	defer s.writeOut()
	_, err := c.Write(stamps)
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
