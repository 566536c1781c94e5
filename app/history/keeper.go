// Package history gives each sandbox a timeline and, if asked, a recording, and
// keeps them for a while after the sandbox is gone.
package history

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/machine"
	"belljar/app/sandbox"
	"belljar/app/settings"
)

const (
	idPrefix   = "sb_"
	headSuffix = ".json"
	sweepEvery = time.Hour
)

// Options are what a Keeper works with.
type Options struct {
	Home   home.Home
	Config func() *settings.Config
	Log    *slog.Logger
}

// Keeper has the Record of every sandbox of a home, deleted ones too.
type Keeper struct {
	Options
	stop context.CancelFunc
	work sync.WaitGroup

	mu      sync.Mutex
	records map[string]*Record
}

// New returns a keeper, whose Hooks the sandboxes' manager must call before any others.
func New(options Options) *Keeper {
	return &Keeper{Options: options, stop: func() {}, records: map[string]*Record{}}
}

// Hooks are the keeper's part in the life of sandboxes.
func (k *Keeper) Hooks() sandbox.Hooks {
	return sandbox.Hooks{
		Opened: k.opened,
		Booted: func(_ context.Context, s *sandbox.Sandbox, m *machine.Machine) error {
			if r := k.Of(s); r.full && !m.Headless() {
				r.filming.Go(func() { r.film(s, m) })
			}
			return nil
		},
		// The last thumbnails need the guest.
		Stopping: func(s *sandbox.Sandbox, _ *machine.Machine) { k.Of(s).Flush() },
		Settling: func(_ context.Context, s *sandbox.Sandbox, _ *machine.Machine) bool {
			k.Of(s).Flush()
			return true
		},
		Gone: func(s *sandbox.Sandbox) {
			k.Of(s).end()
			k.makeRoom()
		},
		Noted: func(s *sandbox.Sandbox, e client.TimelineEvent) {
			if e.Host != "" && s.Untaken().Err() != nil {
				// A refused request follows in brackets, and the person may have typed its path.
				e.Summary, _, _ = strings.Cut(e.Summary, " (")
			}
			k.Of(s).Add(e, nil)
		},
	}
}

func (k *Keeper) opened(s *sandbox.Sandbox) {
	r, view := k.load(s.ID()), s.View()
	r.full = view.Record
	r.setCard(card{Name: view.Name, CreatedAt: view.CreatedAt})
	k.put(r)
}

func (k *Keeper) put(r *Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.records[r.id] = r
}

// Of returns a sandbox's record. One that was removed takes nothing more.
func (k *Keeper) Of(s *sandbox.Sandbox) *Record {
	r, err := k.Find(s.ID())
	if err != nil {
		r = k.load(s.ID())
		r.Close()
	}
	return r
}

// Find returns the record of the sandbox with this ID, which may be deleted.
func (k *Keeper) Find(id string) (*Record, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.records[id]; r != nil {
		return r, nil
	}
	return nil, fault.New(fault.NotFound, "No timeline of sandbox %.80q is kept.", id).WithHint("`belljar history` lists the deleted sandboxes that have one.")
}

func (k *Keeper) all() []*Record {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Collect(maps.Values(k.records))
}

// Start takes in what deleted sandboxes left, and keeps all within its caps
// until Close. Call it once the sandboxes are open.
func (k *Keeper) Start() {
	for _, id := range k.storedIDs() {
		// A sandbox that this version cannot list is not gone.
		if _, err := os.Stat(filepath.Join(k.Home.Sandboxes(), id)); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r := k.load(id)
		if r.card.DeletedAt.IsZero() {
			r.Add(client.TimelineEvent{Kind: client.KindLifecycle, Summary: "Deleted", Reason: "Belljar ended unexpectedly, and the sandbox did not outlive it."}, nil)
		}
		r.end()
		k.put(r)
	}
	var ctx context.Context
	ctx, k.stop = context.WithCancel(context.Background())
	k.sweep()
	k.work.Go(func() {
		for {
			select {
			case <-time.After(sweepEvery):
				k.sweep()
			case <-ctx.Done():
				return
			}
		}
	})
}

// storedIDs goes by the heads too, or a timeline could be dropped whole unnoticed.
func (k *Keeper) storedIDs() (ids []string) {
	// Neither folder need exist.
	heads, _ := os.ReadDir(k.Home.TimelineHeads())
	folders, _ := os.ReadDir(k.Home.History())
	for _, entry := range heads {
		ids = append(ids, strings.TrimSuffix(entry.Name(), headSuffix))
	}
	for _, entry := range folders {
		if _, err := os.Stat(filepath.Join(k.Home.History(), entry.Name(), timelineDir)); err == nil {
			ids = append(ids, entry.Name())
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return !strings.HasPrefix(id, idPrefix) || strings.Contains(id, ".") })
}

// Close writes what waits. Call it once the sandboxes have stopped.
func (k *Keeper) Close() {
	k.stop()
	k.work.Wait()
	for _, r := range k.all() {
		r.filming.Wait()
		r.Close()
	}
}
