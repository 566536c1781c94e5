package history

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/recording"
	"belljar/app/settings"
)

// past lists the records of deleted sandboxes, the last to go first.
func (k *Keeper) past() []*Record {
	past := slices.DeleteFunc(k.all(), func(r *Record) bool { return r.Summary().DeletedAt.IsZero() })
	slices.SortFunc(past, func(a, b *Record) int { return b.Summary().DeletedAt.Compare(a.Summary().DeletedAt) })
	return past
}

// Past lists the deleted sandboxes that have a timeline, the last to go first.
func (k *Keeper) Past() []client.PastSandbox {
	list := []client.PastSandbox{}
	for _, r := range k.past() {
		summary := r.Summary()
		summary.Recording = recording.Exists(r.RecordingDir())
		list = append(list, summary)
	}
	return list
}

// Remove deletes the timeline and recording of a deleted sandbox. Its changes stay.
func (k *Keeper) Remove(id string) error {
	r, err := k.Find(id)
	if err != nil {
		return err
	}
	if summary := r.Summary(); summary.DeletedAt.IsZero() {
		return fault.New(fault.Conflict, "Sandbox %s still exists, so its timeline stays.", summary.Name).WithHint("Delete the sandbox first.")
	}
	if err := errors.Join(os.RemoveAll(r.RecordingDir()), r.Remove(), os.RemoveAll(filepath.Join(r.dir, cardFile))); err != nil {
		return home.WriteFailure(err)
	}
	_ = os.Remove(r.dir) // It stays if it holds changes.
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.records, id)
	return nil
}

func (k *Keeper) prune(r *Record) {
	if err := k.Remove(r.id); err != nil && !fault.Is(err, fault.NotFound) {
		r.Log.Warn("cannot remove an old timeline", "error", err)
	}
}

// makeRoom counts those with an alert apart, so that a flood of harmless
// sandboxes cannot push them out.
func (k *Keeper) makeRoom() {
	kept := map[bool]int{}
	for _, r := range k.past() {
		alerted := r.Alerted()
		if kept[alerted]++; kept[alerted] > settings.PastSandboxes.In(k.Config()) {
			k.prune(r)
		}
	}
}

// sweep applies the caps on age, which need no new entry to come into force.
func (k *Keeper) sweep() {
	for _, r := range k.all() {
		size, tooOld := r.recordingLimits()
		recording.Trim(r.RecordingDir(), size, tooOld)
		if r.Expired() && !r.Summary().DeletedAt.IsZero() {
			k.prune(r)
		}
	}
	k.makeRoom()
}
