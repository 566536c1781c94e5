package folders

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"belljar/app/client"
	"belljar/app/sandbox"
)

// Keeper has the holding area of every sandbox of a home, deleted ones too.
type Keeper struct {
	Options

	mu sync.Mutex
	// open has those of listed sandboxes, and those of deleted ones that are in use.
	open map[string]*lease
	past map[string]client.PastSandbox
}

// lease is a holding area for as long as it is in memory.
type lease struct {
	// load reads it from disk once.
	load  func() (*Holding, error)
	users int // guarded by the keeper's mu
	// listed is true until its sandbox is gone.
	listed bool
	// unfollow is set and called under the sandbox's turn.
	unfollow func()
}

// New returns a keeper, whose Hooks the sandboxes' manager must call.
func New(options Options) *Keeper {
	return &Keeper{Options: options, open: map[string]*lease{}, past: map[string]client.PastSandbox{}}
}

func (k *Keeper) dir(id string) string { return filepath.Join(k.Home.History(), id, "changes") }

// newLease needs mu.
func (k *Keeper) newLease(id string, note func(client.TimelineEvent)) *lease {
	k.open[id] = &lease{unfollow: func() {}, load: sync.OnceValues(func() (*Holding, error) { return OpenHolding(k.dir(id), k.Options, note) })}
	return k.open[id]
}

func (k *Keeper) opened(s *sandbox.Sandbox) {
	k.mu.Lock()
	l := k.newLease(s.ID(), func(e client.TimelineEvent) { s.Note(discreet(s, e)) })
	l.listed = true
	k.mu.Unlock()
	if h, err := l.load(); err == nil {
		h.Sandbox = s.View().Name
	}
}

// discreet leaves out the names of files that change during a takeover, which
// the person may have typed.
func discreet(s *sandbox.Sandbox, e client.TimelineEvent) client.TimelineEvent {
	if e.Kind == client.KindFile && e.Actor == client.ActorGuest && s.Untaken().Err() != nil {
		e.Path, e.Summary = "", "Changed files during a takeover, held for review"
	}
	return e
}

// With lends the holding area of the sandbox with this ID, which may be deleted.
func (k *Keeper) With(id string, use func(*Holding) error) error {
	return k.withLease(id, func(_ *lease, h *Holding) error { return use(h) })
}

func (k *Keeper) withLease(id string, use func(*lease, *Holding) error) error {
	k.mu.Lock()
	l := k.open[id]
	if l == nil {
		l = k.newLease(id, func(client.TimelineEvent) {})
	}
	l.users++
	k.mu.Unlock()
	defer k.release(id, l)
	h, err := l.load()
	if err != nil {
		return err
	}
	return use(l, h)
}

// release prunes a deleted sandbox's area when its last user leaves.
func (k *Keeper) release(id string, l *lease) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if l.users--; l.users > 0 || l.listed {
		return
	}
	delete(k.open, id)
	delete(k.past, id)
	// One that cannot be read may hold anything.
	summary, kept := client.PastSandbox{Changes: true, Unreviewed: true}, true
	if h, err := l.load(); err == nil {
		summary, kept = h.prune()
	}
	if summary.ID = id; kept {
		k.past[id] = summary
	}
}

func (k *Keeper) gone(s *sandbox.Sandbox) {
	k.mu.Lock()
	l := k.open[s.ID()]
	l.users, l.listed = l.users+1, false
	k.mu.Unlock()
	l.unfollow()
	k.release(s.ID(), l)
}

// Tidy goes through what deleted sandboxes left. It takes back the applies that
// a crash cut short, and prunes. Call it once the sandboxes are open.
func (k *Keeper) Tidy(ctx context.Context) {
	entries, _ := os.ReadDir(k.Home.History())
	for _, entry := range entries {
		id := entry.Name()
		_, held := os.Stat(k.dir(id))
		// A sandbox that this version cannot list is not gone.
		if _, err := os.Stat(filepath.Join(k.Home.Sandboxes(), id)); held != nil || !errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
			continue
		}
		if err := k.With(id, func(*Holding) error { return nil }); err != nil {
			k.Log.Warn("cannot read a deleted sandbox's changes", "sandbox", id, "error", err)
		}
	}
}

// Past lists the deleted sandboxes whose changes wait for review or can be
// undone, by ID. Nothing else may remove history/ID/changes.
func (k *Keeper) Past() map[string]client.PastSandbox {
	k.mu.Lock()
	defer k.mu.Unlock()
	return maps.Clone(k.past)
}
