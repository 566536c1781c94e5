package actions

import (
	"image"
	"sync"

	"belljar/guest/wire"
)

// clickBacklog is how many clicks a watcher may fall behind by.
const clickBacklog = 32

// clickFeed tells viewers where an agent clicks, and never makes the agent wait.
type clickFeed struct {
	mu       sync.Mutex
	watchers []chan image.Point
}

func (f *clickFeed) watch() (<-chan image.Point, func()) {
	clicks := make(chan image.Point, clickBacklog)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watchers = setMember(f.watchers, clicks, true)
	return clicks, sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.watchers = setMember(f.watchers, clicks, false)
		close(clicks)
	})
}

func (f *clickFeed) publish(at image.Point) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, clicks := range f.watchers {
		select {
		case clicks <- at:
		default:
		}
	}
}

// firstPress finds where inputs first press a button, if they do.
func firstPress(inputs []wire.Input, pointer image.Point) (image.Point, bool) {
	for _, in := range inputs {
		if in.Kind == wire.InputMove {
			pointer = image.Pt(in.X, in.Y)
		}
		if in.Kind == wire.InputButton && in.Down {
			return pointer, true
		}
	}
	return pointer, false
}
