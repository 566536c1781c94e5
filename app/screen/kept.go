package screen

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"

	"belljar/guest/wire"
)

// Kept is a picture of the screen that is saved with a guest. The guest notes
// what is drawn after it, so that a copy need not send its whole screen.
type Kept struct {
	Name string
	// Frames are as the guest sent them.
	Frames []byte
}

// Keep takes a picture for a snapshot. Call Drop once that is made.
func (m *Mirror) Keep(ctx context.Context) (Kept, error) {
	name := rand.Text()
	call, err := m.link.Begin(ctx, wire.OpKeepScreen, wire.KeptScreen{Name: name}, nil)
	if err != nil {
		return Kept{}, err
	}
	defer func() { _ = call.Close() }()
	var frames bytes.Buffer
	if _, err := readWhole(io.TeeReader(call, &frames)); err != nil {
		return Kept{}, call.Explain(err)
	}
	return Kept{Name: name, Frames: frames.Bytes()}, nil
}

// Drop has the guest stop noting changes for the picture that was kept.
func (m *Mirror) Drop(ctx context.Context) {
	if call, err := m.link.Begin(ctx, wire.OpKeepScreen, wire.KeptScreen{}, nil); err == nil {
		_ = call.Close()
	}
}

// StartFrom lets a mirror that has not been used go on from a picture, if that
// is sound and the guest still knows it.
func (m *Mirror) StartFrom(kept Kept) {
	if u, err := readWhole(bytes.NewReader(kept.Frames)); err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.apply(u)
		m.kept = kept.Name
	}
}

// readWhole reads one update, whose size read caps.
func readWhole(in io.Reader) (*update, error) {
	u := new(update)
	for {
		switch kind, err := u.read(in); {
		case err != nil:
			return nil, err
		case kind == wire.FrameSynced && !u.bounds.Empty():
			return u, nil
		}
	}
}
