package fyneshell

import (
	"sync/atomic"
	"time"

	"fyne.io/fyne/v2"
)

// Events is the window system's queue.
type Events interface {
	// Await handles events on Fyne's thread, and waits for one for so long at most.
	Await(time.Duration)
	// Wake ends that wait, from any goroutine.
	Wake()
}

// rest has Fyne wait for events while no window is open. Left to itself it looks
// for them 60 times a second, which takes most of 1% of a core.
type rest struct {
	events           Events
	stirred, waiting atomic.Bool
}

const (
	// restFor is the longest that a first window waits if nothing stirred before it.
	restFor = 500 * time.Millisecond
	wakeFor = 2 * time.Second
)

// whileOnly rests whenever there are no windows but so many that are never shown.
func (r *rest) whileOnly(unseen int) {
	again := func() { r.whileOnly(unseen) }
	fyne.Do(func() {
		r.waiting.Store(true)
		defer r.waiting.Store(false)
		if r.stirred.Swap(false) || len(fyne.CurrentApp().Driver().AllWindows()) > unseen {
			time.AfterFunc(wakeFor, again)
			return
		}
		r.events.Await(restFor)
		again()
	})
}

// stir says that there is something to draw, or soon will be.
func (r *rest) stir() {
	if r.stirred.Store(true); r.waiting.Load() {
		r.events.Wake()
	}
}
