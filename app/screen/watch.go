package screen

import (
	"context"
	"image"
	"time"

	"belljar/app/fault"
)

const (
	// maxRects is the most parts that a Watcher keeps apart.
	maxRects = 32
	// retryGap is the pause before asking again for a display that is restarting.
	retryGap = 250 * time.Millisecond
)

// Update is what has changed for a Watcher.
type Update struct {
	Rects   []image.Rectangle
	Pointer image.Point
	// Cursor is nil if the pointer looks as it did.
	Cursor *Cursor
}

// Watcher follows the screen for one viewer. One goroutine may call Next.
type Watcher struct {
	mirror *Mirror
	rects  []image.Rectangle // guarded by the mirror's mu

	synced  time.Time
	pointer image.Point
	cursor  *Cursor
}

// Watch returns a Watcher whose first update is the whole screen.
func (m *Mirror) Watch() *Watcher {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := &Watcher{mirror: m, rects: []image.Rectangle{m.pixels.Rect}}
	m.watchers[w] = struct{}{}
	return w
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.mirror.mu.Lock()
	defer w.mirror.mu.Unlock()
	delete(w.mirror.watchers, w)
}

func (w *Watcher) add(r image.Rectangle) {
	for i, old := range w.rects {
		if old.Overlaps(r) || len(w.rects) == maxRects && i == maxRects-1 {
			w.rects[i] = old.Union(r)
			return
		}
	}
	w.rects = append(w.rects, r)
}

// Next blocks until something has changed since the last call.
func (w *Watcher) Next(ctx context.Context) (Update, error) {
	m := w.mirror
	for {
		var stale bool
		if err := m.await(ctx, func() bool { stale = m.stale(); return stale || w.pending() }); err != nil {
			return Update{}, err
		}
		if stale {
			if err := w.sync(ctx); err != nil {
				return Update{}, err
			}
		}
		if u, ok := w.take(); ok {
			return u, nil
		}
	}
}

// sync rides out a restart of the guest's display.
func (w *Watcher) sync(ctx context.Context) error {
	if err := sleepUntil(ctx, w.synced.Add(minSyncGap)); err != nil {
		return err
	}
	w.synced = time.Now()
	err := w.mirror.Sync(ctx)
	if w.mirror.link.Err() == nil && (fault.Is(err, fault.NotReady) || fault.Is(err, fault.GuestFailed)) {
		return sleepUntil(ctx, time.Now().Add(retryGap))
	}
	return err
}

// pending reports whether there is an update. The caller holds the mirror's mu.
func (w *Watcher) pending() bool {
	return len(w.rects) > 0 || w.pointer != w.mirror.pointer || w.cursor != w.mirror.cursor
}

func (w *Watcher) take() (Update, bool) {
	m := w.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	u, ok := Update{Rects: w.rects, Pointer: m.pointer}, w.pending()
	if w.cursor != m.cursor {
		u.Cursor = m.cursor
	}
	w.rects, w.pointer, w.cursor = nil, m.pointer, m.cursor
	return u, ok
}
