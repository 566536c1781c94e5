package agent

import (
	"context"
	"sync/atomic"

	"belljar/guest/wire"
)

// keptScreen has followed the display since the host took its picture.
type keptScreen struct {
	Screen
	name string
}

// screenKeeper holds one screen across a snapshot.
type screenKeeper struct {
	open func(context.Context) (Screen, error)
	kept atomic.Pointer[keptScreen]
}

func (k *screenKeeper) replace(next *keptScreen) {
	if old := k.kept.Swap(next); old != nil {
		old.Close()
	}
}

func (k *screenKeeper) keep(c *Call, want wire.KeptScreen) error {
	k.replace(nil)
	if want.Name == "" {
		return c.Answer(nil)
	}
	screen, err := k.open(c.Context())
	if err != nil {
		return err
	}
	frames, _, err := screen.Capture(nil)
	k.replace(&keptScreen{screen, want.Name})
	if err == nil {
		err = c.Answer(nil)
	}
	if err == nil {
		_, err = c.Write(wire.AppendScreenFrame(frames, wire.FrameSynced, wire.Box{}, nil))
	}
	return err
}

// take returns the screen that was kept under a name, or else a new one.
func (k *screenKeeper) take(ctx context.Context, name string) (screen Screen, wasKept bool, err error) {
	if kept := k.kept.Load(); kept != nil && kept.name == name && k.kept.CompareAndSwap(kept, nil) {
		select {
		case <-kept.Lost():
			kept.Close()
		default:
			return kept.Screen, true, nil
		}
	}
	screen, err = k.open(ctx)
	return screen, false, err
}
