package folders

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const baselineFile = "folders.json"

// baseline is what a guest's copies were made from, as of a checkpoint. A fork or
// a rollback is compared with that, and not with what the host has sent since, or
// its older files would pass for changes.
type baseline struct {
	Version int       `json:"version"`
	Sandbox string    `json:"sandbox"` // its ID
	Time    time.Time `json:"time"`
	Areas   []*area   `json:"areas"`
}

var errCopyingIn = fault.New(fault.Conflict, "A folder was being copied into the sandbox at the same time.").WithHint("Try again.")

// writeBaseline is the holding area's part in a checkpoint. Its check fails if a
// folder was shared or refreshed since.
func (h *Holding) writeBaseline(sandboxID, dir string) (check func() error, err error) {
	sends := h.sends.Load()
	if sends%2 == 1 {
		return nil, errCopyingIn
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	b := baseline{Version: format, Sandbox: sandboxID, Time: time.Now(), Areas: slices.DeleteFunc(slices.Clone(h.Areas), func(a *area) bool { return a.Detached })}
	return func() error {
		if h.sends.Load() != sends {
			return errCopyingIn
		}
		return nil
	}, store(filepath.Join(dir, baselineFile), b)
}

// sending marks a share or a refresh until the result is called. It needs the turn.
func (h *Holding) sending() (done func()) {
	h.sends.Add(1)
	return func() { h.sends.Add(1) }
}

// rewind is for a guest that is a copy. It is safe to repeat.
func (k *Keeper) rewind(ctx context.Context, s *sandbox.Sandbox, h *Holding) error {
	b, err := readBaseline(s.Origin())
	if err != nil {
		return err
	}
	if b.Sandbox != "" && b.Sandbox != s.ID() {
		if err := k.With(b.Sandbox, func(source *Holding) error { source.excuse(b); return nil }); err != nil {
			k.Log.Warn("cannot tell which of a fork's changes were reviewed", "sandbox", s.ID(), "error", err)
		}
	}
	return h.rewind(ctx, b, s.Grants().Folders)
}

// readBaseline gives an empty one for an imported checkpoint.
func readBaseline(dir string) (*baseline, error) {
	b := new(baseline)
	if err := home.ReadJSON(filepath.Join(dir, baselineFile), format, b); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(err)
	}
	return b, nil
}

// excuse takes the changes that have been reviewed here since off a baseline's
// list. The user may have gone on to edit or delete those files.
func (h *Holding) excuse(b *baseline) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, then := range b.Areas {
		now := h.area(then.Name)
		if now == nil || now.Path != then.Path {
			continue
		}
		applied := h.appliedSince(b.Time, then.Path)
		for p, f := range then.Entries {
			if !f.pending(p) {
				continue
			}
			change, since, taken := f.Now.reviewed(), now.at(p), applied[p]
			switch {
			case slices.ContainsFunc(taken, change.same), !now.Detached && since.Base.same(*f.Now):
				then.set(p, *f.Now, *f.Now, wire.StampUnknown)
			case len(taken) > 0, since.Dismissed != nil && since.Dismissed.same(change):
				f.Dismissed = &change
			}
		}
		for dir, r := range then.Repos {
			if since := now.Repos[dir]; since != nil {
				maps.Copy(r.Reviewed, since.Reviewed)
			}
		}
	}
}

// appliedSince gives the versions that were written to a host's folder, by path. It needs mu.
func (h *Holding) appliedSince(when time.Time, folder string) map[string][]item {
	applied := map[string][]item{}
	for _, record := range h.Applies {
		if record.Time.Before(when) {
			continue
		}
		steps, _ := h.readSteps(record.ID) // Without them, the change shows as a conflict.
		for _, s := range steps {
			if s.Listed && h.area(s.Area).Path == folder {
				applied[s.Path] = append(applied[s.Path], s.To)
			}
		}
	}
	return applied
}

// rewind goes on from a baseline. What waits for review and is not in it is set
// aside, and a granted folder that it lacks is left to be shared afresh.
func (h *Holding) rewind(ctx context.Context, b *baseline, granted []client.Folder) error {
	release, err := h.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	h.excuse(b)
	h.mu.Lock()
	defer h.mu.Unlock()
	areas := []*area{newArea(client.SharedFolder{Name: downloadsName})}
	for _, a := range b.Areas {
		if a.isDownloads() {
			areas[0] = a
		} else if slices.ContainsFunc(granted, a.isOf) {
			areas = append(areas, a)
		}
	}
	maps.DeleteFunc(areas[0].Entries, func(_ string, f *file) bool { return f.Aside > 0 })
	var detached []*area
	for _, old := range h.Areas {
		next := newArea(old.SharedFolder)
		if i := slices.IndexFunc(areas, func(a *area) bool { return a.Name == old.Name }); i >= 0 {
			next = areas[i]
		} else if next.Detached = true; old.Aside == 0 && len(h.Applies) > 0 {
			detached = append(detached, next) // An undo needs to know where it was.
		}
		if kept := h.setAside(old, next); kept != nil {
			detached = append(detached, kept)
		}
	}
	for _, a := range areas {
		a.forgetContents()
	}
	for _, record := range h.Applies {
		record.Rewound = true
	}
	// Applying an earlier list would make the guest's older files look like changes.
	h.dropRevisions(0)
	if h.Areas = slices.Concat(areas, detached); h.asides()[h.Rollbacks+1] {
		h.Rollbacks++
	}
	return h.save()
}

func (a *area) isOf(f client.Folder) bool {
	return a.Path == f.Path && a.ReadOnly == f.ReadOnly && slices.Equal(a.Hide, f.Hide)
}

// setAside keeps what waits for review in old and not in next: downloads in next,
// and the rest in an area that no guest has. A deletion holds nothing to keep.
func (h *Holding) setAside(old, next *area) *area {
	if old.Aside > 0 {
		if old.hasPending() || len(h.Applies) > 0 {
			return old
		}
		return nil
	}
	number, kept := h.Rollbacks+1, newArea(old.SharedFolder)
	label := fmt.Sprintf("(before rollback %d)", number)
	kept.Name, kept.Detached, kept.Aside = old.Name+" "+label, true, number
	for p, f := range old.Entries {
		switch still := next.at(p); {
		case !f.pending(p) || f.Now.reviewed().Kind == absent || still.pending(p) && still.Now.same(*f.Now):
		case f.Aside > 0:
			next.Entries[p] = f
		case old.isDownloads():
			next.Entries[label+"/"+p] = &file{Now: f.Now, Aside: number}
		default:
			kept.Entries[p] = f
		}
	}
	for dir, r := range old.Repos {
		lost := slices.DeleteFunc(r.pending(), func(b branch) bool {
			return next.Repos[dir] != nil && slices.ContainsFunc(next.Repos[dir].Branches, func(still branch) bool { return still.Commit == b.Commit })
		})
		if len(lost) > 0 {
			kept.Repos[dir] = &repo{Export: r.Export, Branches: lost, Reviewed: map[string]bool{}}
		}
	}
	if !kept.hasPending() {
		return nil
	}
	return kept
}

// forgetContents has the next comparison fetch the guest's changes again, as a
// baseline does not bring their contents along.
func (a *area) forgetContents() {
	for _, f := range a.Entries {
		if f.Now != nil {
			f.Stamp = wire.StampUnknown
		}
	}
	for _, r := range a.Repos {
		r.Stale, r.Export, r.Branches = r.Used, item{}, nil
	}
}

// asides has the numbers of the rollbacks whose changes still wait. It needs mu.
func (h *Holding) asides() map[int]bool {
	numbers := map[int]bool{}
	for _, a := range h.Areas {
		numbers[a.Aside] = numbers[a.Aside] || a.hasPending()
		for p, f := range a.Entries {
			numbers[f.Aside] = numbers[f.Aside] || f.pending(p)
		}
	}
	maps.DeleteFunc(numbers, func(number int, waits bool) bool { return number == 0 || !waits })
	return numbers
}

// mayRewind bounds what a guest can pile up by rolling back again and again.
func (h *Holding) mayRewind() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.asides()) < settings.RollbacksHeld.In(h.config()) {
		return nil
	}
	return settings.RollbacksHeld.Refusal(h.config(), fault.NoCapacity, "The number of rollbacks whose changes wait for review").
		WithHint("The owner can apply or discard those with `belljar review`, or raise the limit.")
}
