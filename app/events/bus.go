// Package events keeps the daemon's recent events, and hands each reader those
// that it may see, in order. Publishing never waits for a reader.
package events

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/tokens"
)

// Audience says whether a caller may see an event. It is asked when the event
// is read, which may be long after it happened.
type Audience func(*tokens.Caller) bool

type entry struct {
	event    client.Event
	audience Audience
}

// Bus is the event log of one run of the daemon.
type Bus struct {
	// run tells this daemon's event IDs from an earlier one's.
	run  string
	keep func() int

	mu      sync.Mutex
	recent  []entry
	last    uint64 // the number of the newest event
	changed chan struct{}
}

// NewBus returns a bus that holds on to the newest keep() events.
func NewBus(keep func() int) *Bus {
	return &Bus{run: strings.ToLower(rand.Text()[:8]), keep: keep, changed: make(chan struct{})}
}

// Publish gives the event its ID and time, and wakes the readers.
func (b *Bus) Publish(event client.Event, audience Audience) {
	keep := b.keep()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last++
	event.ID, event.Time = b.id(b.last), time.Now().UTC()
	b.recent = append(b.recent, entry{event, audience})
	b.recent = slices.Delete(b.recent, 0, max(len(b.recent)-keep, 0))
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *Bus) id(n uint64) string { return b.run + "-" + strconv.FormatUint(n, 10) }

// Reader is one caller's place in the log. It is not safe for concurrent use.
type Reader struct {
	bus    *Bus
	caller *tokens.Caller
	seen   uint64
	lost   bool
}

// After returns a reader of what follows the event with the given ID, or of
// what happens from now on if id is empty.
func (b *Bus) After(id string, caller *tokens.Caller) *Reader {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := &Reader{bus: b, caller: caller, seen: b.last}
	if id == "" {
		return r
	}
	number, ours := strings.CutPrefix(id, b.run+"-")
	n, err := strconv.ParseUint(number, 10, 64)
	if r.lost = !ours || err != nil || n > b.last; !r.lost {
		r.seen = n
	}
	return r
}

// Position is the ID from which another reader would go on where this one is.
// It is empty while a reset is still to be read.
func (r *Reader) Position() string {
	if r.lost {
		return ""
	}
	return r.bus.id(r.seen)
}

// Next waits for events. If some are no longer kept, one of type reset stands
// for all up to now. It returns none only when ctx has ended and all are read.
func (r *Reader) Next(ctx context.Context) []client.Event {
	for {
		ended := ctx.Err() != nil
		entries, changed := r.take()
		var events []client.Event
		for _, e := range entries {
			if e.audience == nil || e.audience(r.caller) {
				events = append(events, e.event)
			}
		}
		if len(events) > 0 || ended {
			return events
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (r *Reader) take() ([]entry, <-chan struct{}) {
	b := r.bus
	b.mu.Lock()
	defer b.mu.Unlock()
	unread := int(b.last - r.seen)
	lost := r.lost || unread > len(b.recent)
	r.seen, r.lost = b.last, false
	if lost {
		return []entry{{event: client.Event{ID: b.id(b.last), Type: client.EventReset, Time: time.Now().UTC()}}}, b.changed
	}
	return slices.Clone(b.recent[len(b.recent)-unread:]), b.changed
}
