//go:build !linux

package folders

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"belljar/guest/wire"
)

// watcher gathers the changes that the OS reports, until the host asks.
type watcher struct {
	news chan struct{}

	mu      sync.Mutex
	touched map[string]bool
}

func emptyWatcher() *watcher {
	return &watcher{news: make(chan struct{}, 1), touched: map[string]bool{}}
}

func (w *watcher) note(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.touched) >= wire.MaxTouched {
		name = ""
	}
	w.touched[name] = true
	select {
	case w.news <- struct{}{}:
	default:
	}
}

func (w *watcher) wait(ctx context.Context, _ struct{}) ([]string, error) {
	for {
		if touched := w.drain(ctx); len(touched) > 0 {
			return touched, nil
		}
		select {
		case <-w.news:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (w *watcher) drain(ctx context.Context) []string {
	time.Sleep(gather)
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil {
		return nil
	}
	defer clear(w.touched)
	if w.touched[""] {
		return []string{""}
	}
	return slices.Collect(maps.Keys(w.touched))
}
