// Package folders copies folders of the host into sandboxes, holds what the
// guests make of them, and writes back only what the owner has reviewed.
package folders

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gitrepo"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const (
	// format is the version of every file in a holding area.
	format = 1
	// downloadsName starts the path of a download. No shared folder is named "~".
	downloadsName = "~/" + wire.DownloadsDir
	actorOwner    = "owner"
)

// Options are what holding areas need of the daemon.
type Options struct {
	Home     home.Home
	Settings *settings.Source
	Log      *slog.Logger
}

// Holding is one sandbox's holding area.
type Holding struct {
	Options
	dir   string
	blobs *blobs
	note  func(client.TimelineEvent)

	// turn is full while files go to or come from the guest. It is taken before
	// mu, which is never held while waiting for a guest.
	turn chan struct{}
	// flushing is true while the guest is about to stop.
	flushing atomic.Bool
	// sends is odd during a share or a refresh.
	sends atomic.Int64

	mu sync.Mutex
	state
}

// state is replaced on disk as a whole, so that a crash leaves it consistent.
type state struct {
	Version int       `json:"version"`
	Sandbox string    `json:"sandbox"` // its name
	AsOf    time.Time `json:"as_of"`
	Areas   []*area   `json:"areas"`
	Applies []*apply  `json:"applies"`
	// Rollbacks counts those that have set changes aside.
	Rollbacks int `json:"rollbacks,omitzero"`
}

// area is a shared folder, or Downloads.
type area struct {
	client.SharedFolder
	Entries map[string]*file `json:"entries"`
	// Repos are by the path of their .git folder.
	Repos map[string]*repo `json:"repos"`
	// Trouble is why the last comparison may have missed something.
	Trouble string `json:"trouble,omitzero"`
	// Detached says that the guest has no copy of it, after a rollback. Aside is that
	// rollback's number, if it holds the changes that the guest lost.
	Detached bool `json:"detached,omitzero"`
	Aside    int  `json:"aside,omitzero"`
}

// file is what is known of one path.
type file struct {
	// Base is what the host and the guest last both had.
	Base item `json:"base,omitzero"`
	// Now is what the guest has, if that differs.
	Now   *item      `json:"now,omitzero"`
	Stamp wire.Stamp `json:"stamp,omitzero"`
	// Dismissed is a version that was saved elsewhere or discarded.
	Dismissed *item `json:"dismissed,omitzero"`
	// Aside is the number of the rollback that took this download from the guest.
	Aside int `json:"aside,omitzero"`
}

func newArea(shared client.SharedFolder) *area {
	return &area{SharedFolder: shared, Entries: map[string]*file{}, Repos: map[string]*repo{}}
}

func (a *area) isDownloads() bool { return a.Name == downloadsName }

// root is where the area is in the guest's home.
func (a *area) root() string {
	if a.isDownloads() {
		return wire.DownloadsDir
	}
	return wire.SharedDir + "/" + a.Name
}

// at returns what is known of p, which may be nothing.
func (a *area) at(p string) file {
	if f := a.Entries[p]; f != nil {
		return *f
	}
	return file{}
}

func (f file) guest() item {
	if f.Now != nil {
		return *f.Now
	}
	return f.Base
}

// pending reports whether the path waits for review.
func (f file) pending(p string) bool {
	if f.Now == nil || gitrepo.Internal(p) {
		return false
	}
	after := f.Now.reviewed()
	return !after.same(f.Base.reviewed()) && (f.Dismissed == nil || !f.Dismissed.same(after))
}

// set records both sides of a path.
func (a *area) set(p string, base, guest item, stamp wire.Stamp) {
	f := a.at(p)
	if f.Base, f.Now, f.Stamp = base, &guest, stamp; base.same(guest) {
		f = file{Base: base, Stamp: stamp}
	}
	if base.Kind == absent && guest.Kind == absent {
		delete(a.Entries, p)
	} else {
		a.Entries[p] = &f
	}
}

// rebase records that the host now has base. The guest's version is fetched
// again, as it was not held while it was the base.
func (a *area) rebase(p string, base item) {
	f := a.at(p)
	if !f.guest().same(base) {
		f.Stamp = wire.StampUnknown
	}
	a.set(p, base, f.guest(), f.Stamp)
}

// OpenHolding reads the holding area in dir, which need not exist, and takes
// back an apply that a crash cut short.
func OpenHolding(dir string, options Options, note func(client.TimelineEvent)) (*Holding, error) {
	h := &Holding{Options: options, dir: dir, blobs: &blobs{dir: filepath.Join(dir, "blobs")}, note: note, turn: make(chan struct{}, 1)}
	err := home.ReadJSON(h.statePath(), format, &h.state)
	if errors.Is(err, fs.ErrNotExist) {
		h.state = state{Version: format, AsOf: time.Now().UTC(), Areas: []*area{newArea(client.SharedFolder{Name: downloadsName})}}
	} else if err != nil {
		return nil, unreadable(err)
	}
	h.recover()
	return h, nil
}

func unreadable(err error) error {
	if errors.Is(err, home.ErrNewer) {
		return fault.New(fault.Unsupported, "The sandbox's changes were stored by a newer version of Belljar.").WithHint("Update Belljar.").WithCause(err)
	}
	return fault.New(fault.Internal, "The record of the sandbox's changes cannot be read.").
		WithHint("It is in history/ID/changes in Belljar's home folder, and is left as it is.").WithCause(err)
}

func (h *Holding) statePath() string { return filepath.Join(h.dir, "state.json") }

func (h *Holding) config() *settings.Config { return h.Settings.Latest() }

// save needs mu. A sandbox that never had a folder or a download leaves nothing.
func (h *Holding) save() error {
	if _, err := os.Stat(h.dir); err != nil && len(h.Areas) == 1 && !h.hasPending() {
		return nil
	}
	return store(h.statePath(), &h.state)
}

// area needs mu.
func (h *Holding) area(name string) *area {
	i := slices.IndexFunc(h.Areas, func(a *area) bool { return a.Name == name })
	if i < 0 {
		return nil
	}
	return h.Areas[i]
}

// hasPending needs mu.
func (h *Holding) hasPending() bool { return slices.ContainsFunc(h.Areas, (*area).hasPending) }

func (a *area) hasPending() bool {
	for p, f := range a.Entries {
		if f.pending(p) {
			return true
		}
	}
	for _, r := range a.Repos {
		if len(r.pending()) > 0 {
			return true
		}
	}
	return false
}

func (h *Holding) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case h.turn <- struct{}{}:
		return func() { <-h.turn }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// locked runs f under mu.
func (h *Holding) locked(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

// Folders lists the shared folders.
func (h *Holding) Folders() client.FolderList {
	h.mu.Lock()
	defer h.mu.Unlock()
	list := client.FolderList{Folders: []client.SharedFolder{}}
	for _, a := range h.Areas {
		if !a.isDownloads() && !a.Detached {
			list.Folders = append(list.Folders, a.SharedFolder)
		}
	}
	return list
}
