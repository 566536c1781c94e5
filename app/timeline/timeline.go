// Package timeline is the record of one sandbox: a hash chain for each kind of
// entry, with caps of its own, and a head that says where each chain ends.
package timeline

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

const (
	// gatherTime is how long entries collect before they are written together.
	gatherTime = 200 * time.Millisecond
	retryTime  = 5 * time.Second
	// maxBacklog is how many bytes of one chain may wait in memory.
	maxBacklog = 16 << 20
	// entryBytes is about what an entry takes, its text aside.
	entryBytes = 512
	// summaryBytes is where a summary is cut, and fieldBytes any other short text.
	summaryBytes = 500
	fieldBytes   = 4096
)

// Options are what a timeline needs of the daemon.
type Options struct {
	Config func() *settings.Config
	Log    *slog.Logger
}

// Timeline is safe for concurrent use. Adding to it never waits for the disk.
type Timeline struct {
	Options
	dir, headPath string
	// unusable is why it can be neither read nor written.
	unusable error

	mu      sync.Mutex
	queue   []entry
	waiting map[string]*backlog
	lastSeq int64
	changed chan struct{}
	timer   *time.Timer // nil unless a write is due
	closed  bool

	// disk guards the files and the rest. It is taken before mu.
	disk           sync.Mutex
	head           head
	unsaved        bool
	failure        error
	thumbnailBytes int64 // -1 until counted
}

// entry is an event that has its place, but is not written yet.
type entry struct {
	client.TimelineEvent
	chain  string
	size   int
	finish Finish
}

// backlog is what waits for one chain.
type backlog struct {
	bytes int
	// lost counts the entries that found no room, and like is one of them.
	lost int64
	like client.TimelineEvent
}

// Finish completes an entry before it is written, and may return a JPEG as its
// thumbnail. Later entries wait for it, so it must return soon.
type Finish func(*client.TimelineEvent) (thumbnail []byte)

// Add appends an event. finish may be nil.
func (t *Timeline) Add(e client.TimelineEvent, finish Finish) {
	limit := settings.TimelineTextBytes.In(t.Config())
	e.Text, e.Command = cut(e.Text, limit), cut(e.Command, limit)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.unusable != nil {
		return
	}
	name := chainOf(e)
	b := t.waiting[name]
	if b == nil {
		b = &backlog{}
		t.waiting[name] = b
	}
	if b.bytes > maxBacklog {
		b.lost, b.like = b.lost+1, e
		return
	}
	t.enqueue(e, finish)
}

// enqueue needs mu.
func (t *Timeline) enqueue(e client.TimelineEvent, finish Finish) {
	t.lastSeq++
	e.Seq, e.Time, e.Actor = t.lastSeq, cmp.Or(e.Time, time.Now()).UTC(), cmp.Or(e.Actor, client.ActorBelljar)
	e.Summary = cut(e.Summary, summaryBytes)
	for _, field := range []*string{&e.Host, &e.Reason, &e.Path, &e.Error} {
		*field = cut(*field, fieldBytes)
	}
	next := entry{e, chainOf(e), entryBytes + len(e.Text) + len(e.Command) + len(e.Path), finish}
	t.queue = append(t.queue, next)
	t.waiting[next.chain].bytes += next.size
	t.writeIn(gatherTime)
	close(t.changed)
	t.changed = make(chan struct{})
}

// writeIn needs mu.
func (t *Timeline) writeIn(wait time.Duration) {
	if t.timer == nil && !t.closed {
		t.timer = time.AfterFunc(wait, t.Flush)
	}
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Watch returns the newest entry's seq, and a channel that is closed when there
// is a newer one or the timeline is closed. After that the channel is nil.
func (t *Timeline) Watch() (int64, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lastSeq, t.changed
}

// Flush returns once all that was added is written, and the caps are kept.
func (t *Timeline) Flush() {
	t.disk.Lock()
	defer t.disk.Unlock()
	t.flush()
}

// Close writes what waits, and takes no more entries. It can still be read.
func (t *Timeline) Close() {
	t.mu.Lock()
	if !t.closed {
		close(t.changed)
	}
	t.closed, t.changed = true, nil
	t.mu.Unlock()

	t.disk.Lock()
	defer t.disk.Unlock()
	if t.flush(); t.head.Open && t.unusable == nil {
		t.head.Open = false
		t.report(t.saveHead())
	}
}

// Remove deletes a timeline that is closed.
func (t *Timeline) Remove() error {
	t.disk.Lock()
	defer t.disk.Unlock()
	t.mu.Lock()
	t.unusable = fault.New(fault.NotFound, "The timeline was removed.")
	t.mu.Unlock()
	return errors.Join(os.RemoveAll(t.dir), os.RemoveAll(t.headPath))
}
