package folders

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
)

// revision is a list of changes as the owner was shown it.
type revision struct {
	Version int     `json:"version"`
	Entries []entry `json:"entries"`
	id      string
}

// emptyRevision needs no file.
var emptyRevision = strings.Repeat("0", 24)

var revisionID = regexp.MustCompile(`^[0-9a-f]{24}$`)

func (h *Holding) revisionPath(id string) string { return filepath.Join(h.dir, "revisions", id) }

// latest judges what is held, and pins it. It needs mu.
func (h *Holding) latest() (*revision, error) {
	rev := &revision{Version: format, id: emptyRevision}
	settled := false
	for _, a := range h.Areas {
		entries, some := h.entriesOf(a)
		rev.Entries, settled = append(rev.Entries, entries...), settled || some
	}
	if settled {
		if err := h.save(); err != nil {
			return nil, err
		}
	}
	if len(rev.Entries) == 0 {
		return rev, nil
	}
	rank := map[bool]int{true: 1}
	slices.SortFunc(rev.Entries, func(a, b entry) int { return cmp.Or(rank[a.Ignored]-rank[b.Ignored], cmp.Compare(a.Path, b.Path)) })
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(rev); err != nil {
		return nil, err
	}
	rev.id = hex.EncodeToString(sum.Sum(nil)[:12])
	// It is stored anew, which forgets the conflicts that an apply has told of.
	if err := store(h.revisionPath(rev.id), rev); err != nil {
		return nil, err
	}
	h.dropRevisions(settings.Revisions.In(h.config()))
	return rev, nil
}

func (h *Holding) entriesOf(a *area) (entries []entry, settled bool) {
	judge := h.newJudge(a)
	defer judge.close()
	for p, f := range a.Entries {
		if !f.pending(p) {
			continue
		}
		e := judge.judge(p, f.Base.reviewed(), f.Now.reviewed())
		if e.settled() {
			a.rebase(p, e.Host)
			settled = true
			continue
		}
		e.Host.UnixNano = 0 // It appears as a file ages, which changes nothing.
		entries = append(entries, e)
	}
	judge.guestRefusals(entries)
	for dir, r := range a.Repos {
		entries = append(entries, judge.branchEntries(h.Sandbox, dir, r)...)
	}
	return entries, settled
}

// revisionIDs lists the revisions, the last used first.
func (h *Holding) revisionIDs() []string {
	entries, _ := os.ReadDir(h.revisionPath(""))
	used := map[string]time.Time{}
	for _, e := range entries {
		if info, err := e.Info(); err == nil && revisionID.MatchString(e.Name()) {
			used[e.Name()] = info.ModTime()
		}
	}
	return slices.SortedFunc(maps.Keys(used), func(a, b string) int { return used[b].Compare(used[a]) })
}

func (h *Holding) dropRevisions(keep int) {
	ids := h.revisionIDs()
	for _, id := range ids[min(keep, len(ids)):] {
		_ = os.Remove(h.revisionPath(id))
	}
}

func (h *Holding) readRevision(id string) (*revision, error) {
	rev := &revision{id: id}
	return rev, home.ReadJSON(h.revisionPath(id), format, rev)
}

// revision returns one that the owner names. It needs mu.
func (h *Holding) revision(id string) (*revision, error) {
	const hint = "List the changes again, and use the revision that comes with them."
	if id = strings.ToLower(strings.TrimSpace(id)); id == emptyRevision {
		return &revision{id: id}, nil
	}
	if !revisionID.MatchString(id) {
		return nil, fault.New(fault.Invalid, "%.100q is not a revision.", id).WithHint(hint)
	}
	rev, err := h.readRevision(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Conflict, "Revision %s is not, or no longer, one of this sandbox's (%s).", id, settings.Revisions.Key).WithHint(hint)
	}
	if err != nil {
		return nil, unreadable(err)
	}
	_ = os.Chtimes(h.revisionPath(id), time.Time{}, time.Now())
	return rev, nil
}

// pick returns the entries with the given paths, or for nil those that byDefault takes.
func (rev *revision) pick(paths []string, byDefault func(*entry) bool) (picked []*entry, err error) {
	missing := map[string]bool{}
	for _, p := range paths {
		missing[p] = true
	}
	for i := range rev.Entries {
		if e := &rev.Entries[i]; missing[e.Path] || paths == nil && byDefault(e) {
			picked = append(picked, e)
			delete(missing, e.Path)
		}
	}
	if len(missing) > 0 {
		return nil, fault.New(fault.NotFound, "There is no change to %.300q.", slices.Min(slices.Collect(maps.Keys(missing)))).
			WithHint("Give the path as it is listed, starting with the folder's name.")
	}
	return picked, nil
}

// Changes returns a page of what waits for review: the first of a new revision,
// or the one that after names.
func (h *Holding) Changes(after string, limit int) (client.Changes, error) {
	if err := settings.ChangesPage.Check(h.config(), "The page's limit", limit); err != nil {
		return client.Changes{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	rev, start, err := h.resume(after)
	if err != nil {
		return client.Changes{}, err
	}
	page := client.Changes{
		Revision: rev.id, AsOf: h.AsOf, Changes: []client.Change{}, Downloads: []client.Change{}, Applies: h.undoable(), Warnings: h.warnings(),
	}
	end := start + cmp.Or(limit, settings.ChangesPage.In(h.config()))
	if end < len(rev.Entries) {
		page.Next = fmt.Sprintf("%s-%d", rev.id, end)
	}
	for _, e := range rev.Entries[start:min(end, len(rev.Entries))] {
		if e.Area == downloadsName {
			page.Downloads = append(page.Downloads, e.Change)
		} else {
			page.Changes = append(page.Changes, e.Change)
		}
	}
	return page, nil
}

func (h *Holding) resume(after string) (*revision, int, error) {
	if after == "" {
		rev, err := h.latest()
		return rev, 0, err
	}
	id, place, _ := strings.Cut(after, "-")
	start, err := strconv.Atoi(cmp.Or(place, "0"))
	if err != nil || start < 0 {
		return nil, 0, fault.New(fault.Invalid, "%.100q is neither a revision nor the next of an earlier page.", after)
	}
	rev, err := h.revision(id)
	if err != nil {
		return nil, 0, err
	}
	return rev, min(start, len(rev.Entries)), nil
}

func (h *Holding) warnings() []string {
	const most = 20
	warnings := []string{}
	for _, a := range h.Areas {
		if a.Trouble != "" {
			warnings = append(warnings, fmt.Sprintf("Changes to %s may be missing. %s", a.Name, a.Trouble))
		}
		for dir, r := range a.Repos {
			if r.Trouble != "" {
				warnings = append(warnings, fmt.Sprintf("Commits in %s may be missing. %s", path.Join(a.Name, parent(dir)), r.Trouble))
			}
		}
		for p, f := range a.Entries {
			if f.guest().Kind == kindDir && a.Repos[p] == nil && path.Base(p) == ".git" && len(warnings) < most {
				warnings = append(warnings, fmt.Sprintf("The sandbox made a repository in %.200s. Its files are listed, but not its commits.", path.Join(a.Name, parent(p))))
			}
		}
	}
	slices.Sort(warnings)
	return warnings
}
