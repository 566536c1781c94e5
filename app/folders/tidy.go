package folders

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"belljar/app/client"
	"belljar/app/settings"
)

// diskReserve is the space on the host that no guest's files may take.
const diskReserve = 512 << 20

// freeOnHost is the room on the disk of Belljar's home.
func (h *Holding) freeOnHost() int64 {
	usage, err := disk.Usage(h.Home.Dir())
	if err != nil {
		return 0
	}
	return max(int64(usage.Free)-diskReserve, 0)
}

// room returns how many more bytes may be held, after making room for wanted if
// it can. It needs the turn, and no content may be waiting to be recorded.
func (h *Holding) room(wanted int64) int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	left := func() int64 {
		used, _ := h.blobs.usage()
		return max(min(int64(settings.HeldMB.In(h.config()))<<20-used, h.freeOnHost()), 0)
	}
	if _, untidy := h.blobs.usage(); untidy || left() < wanted {
		h.sweep()
	}
	if left() < wanted {
		// The guest's latest work matters more than reviews that were left open.
		h.dropRevisions(2)
		h.sweep()
	}
	return left()
}

// sweep removes the contents that nothing names. It needs the turn and mu.
func (h *Holding) sweep() {
	keep := map[string]bool{}
	for _, a := range h.Areas {
		for p, f := range a.Entries {
			keep[f.guest().Hash] = keep[f.guest().Hash] || f.Now != nil && (a.Aside+f.Aside == 0 || f.pending(p))
		}
		for _, r := range a.Repos {
			keep[r.Export.Hash] = true
		}
	}
	for _, id := range h.revisionIDs() {
		rev, err := h.readRevision(id)
		if err != nil {
			return
		}
		for _, e := range rev.Entries {
			keep[e.After.Hash] = true
		}
	}
	h.expireApplies()
	for _, done := range h.Applies {
		steps, err := h.readSteps(done.ID)
		if err != nil {
			return
		}
		for _, s := range steps {
			keep[s.From.Hash], keep[s.To.Hash] = true, true
		}
	}
	h.blobs.sweep(keep)
}

// expireApplies needs mu.
func (h *Holding) expireApplies() {
	oldest := time.Now().AddDate(0, 0, -settings.UndoDays.In(h.config()))
	for _, done := range slices.Clone(h.Applies) {
		if done.Finished && done.Time.Before(oldest) {
			_ = h.forget(done)
		}
	}
}

// prune removes the holding area of a sandbox that is gone, unless something in
// it waits for review or can be undone. Nobody else may be using it.
func (h *Holding) prune() (summary client.PastSandbox, kept bool) {
	if h.expireApplies(); h.hasPending() || len(h.Applies) > 0 {
		return client.PastSandbox{Name: h.Sandbox, DeletedAt: h.AsOf, Changes: true, Unreviewed: h.hasPending()}, true
	}
	if err := os.RemoveAll(h.dir); err != nil {
		h.Log.Warn("cannot remove reviewed changes", "error", err)
	}
	_ = os.Remove(filepath.Dir(h.dir)) // It stays if it holds a timeline.
	return client.PastSandbox{}, false
}
