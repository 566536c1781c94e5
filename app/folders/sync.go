package folders

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"belljar/app/fault"
	"belljar/app/gitrepo"
	"belljar/app/guestlink"
	"belljar/app/home"
	"belljar/app/pause"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const (
	fetchBatch = 2000
	// bytesPerPath is the most that a guest's paths may average, which bounds the
	// memory that they take.
	bytesPerPath = 256
)

// everything stands for all paths of the guest's home.
var everything = []string{""}

// Sync compares all of the guest's copies, and holds what has changed.
func (h *Holding) Sync(ctx context.Context, link *guestlink.Link) error {
	return h.syncTouched(ctx, link, everything)
}

func (h *Holding) syncTouched(ctx context.Context, link *guestlink.Link, touched []string) error {
	release, err := h.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer release()
	return h.sync(ctx, link, touched)
}

// Follow holds changes as they happen, until ctx ends or the link closes.
func (h *Holding) Follow(ctx context.Context, link *guestlink.Link) {
	for touched := everything; ctx.Err() == nil && link.Err() == nil; {
		began := time.Now()
		err := h.syncTouched(ctx, link, touched)
		// A guest that never rests gets at most half of the time.
		rest := min(max(time.Since(began), 50*time.Millisecond), 10*time.Second)
		if err == nil && pause.For(ctx, rest) == nil {
			touched, err = link.WaitTouched(ctx)
		}
		if err != nil && pause.For(ctx, rest+2*time.Second) == nil {
			h.Log.Debug("cannot follow the guest's changes", "error", err)
			touched = everything
		}
	}
}

// sync needs the turn.
func (h *Holding) sync(ctx context.Context, link *guestlink.Link, touched []string) error {
	began := time.Now().UTC()
	var all []*comparison
	h.locked(func() {
		for _, a := range h.Areas {
			if scope := a.scope(touched); len(scope) > 0 && !a.ReadOnly && !a.Detached {
				all = append(all, &comparison{h: h, area: a, link: link, scope: scope})
			}
		}
	})
	// Downloads come last, so that they take no room that a change needs.
	var err error
	changed := false
	for _, c := range slices.Backward(all) {
		err = cmp.Or(err, c.run(ctx))
		changed = changed || c.changed
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		h.AsOf = began
	}
	if changed {
		err = cmp.Or(h.save(), err)
	}
	return err
}

// scope turns paths of the guest's home into those of the area to look at.
func (a *area) scope(touched []string) map[string]bool {
	scope := map[string]bool{}
	for _, p := range touched {
		if p == "" || strings.HasPrefix(a.root()+"/", p+"/") {
			return map[string]bool{"": true}
		}
		if rel, ok := strings.CutPrefix(p, a.root()+"/"); ok {
			// A name that is not text does not survive the trip.
			for rel != "" && (strings.ContainsRune(rel, utf8.RuneError) || len(rel) > wire.MaxEntryPath || !a.isGuestDir(parent(rel))) {
				rel = parent(rel)
			}
			scope[rel] = true
		}
	}
	maps.DeleteFunc(scope, func(p string, _ bool) bool { return p != "" && covered(scope, parent(p)) })
	return scope
}

func (a *area) isGuestDir(p string) bool { return p == "" || a.at(p).guest().Kind == kindDir }

// comparison brings part of one area up to date.
type comparison struct {
	h     *Holding
	area  *area
	link  *guestlink.Link
	scope map[string]bool

	listed map[string]wire.Entry
	// unknown are the paths below which nothing can be taken for deleted.
	unknown map[string]bool
	got     map[string]version
	trouble string
	changed bool
}

type version struct {
	item
	stamp wire.Stamp
}

func (c *comparison) run(ctx context.Context) error {
	c.listed, c.unknown, c.got = map[string]wire.Entry{}, map[string]bool{}, map[string]version{}
	if err := c.scan(ctx); err != nil {
		return err
	}
	err := c.fetch(ctx)
	if err != nil {
		c.unknown[""] = true // The other half of a rename may not have come.
	}
	c.h.locked(c.merge)
	if err != nil {
		return err
	}
	return c.fetchCommits(ctx)
}

var errEnough = errors.New("enough")

func (c *comparison) scan(ctx context.Context) error {
	config := c.h.config()
	// What is known outside the scope counts too, or many small scans would add up.
	files := settings.HeldFiles.In(config)
	bytes := files * bytesPerPath
	c.h.locked(func() {
		for p, f := range c.area.Entries {
			if inScope := covered(c.scope, p); f.Base.Kind != absent && inScope {
				files, bytes = files+1, bytes+len(p)
			} else if f.Base.Kind == absent && !inScope {
				files, bytes = files-1, bytes-len(p)
			}
		}
	})
	err := c.link.Scan(ctx, wire.Select{Root: c.area.root(), Paths: slices.Collect(maps.Keys(c.scope))}, func(e wire.Entry) error {
		if files, bytes = files-1, bytes-len(e.Path); files < 0 || bytes < 0 {
			return errEnough
		}
		c.list(e)
		return nil
	})
	if errors.Is(err, errEnough) {
		c.unknown[""] = true
		c.trouble = inWords(settings.HeldFiles.Exceeded(config, "The number of new files"))
		return nil
	}
	return err
}

func inWords(err error) string {
	f := fault.From(err)
	return strings.TrimSpace(f.Detail + " " + f.Hint)
}

func (c *comparison) list(e wire.Entry) {
	switch {
	case !covered(c.scope, e.Path):
	case e.Kind == wire.EntryUnreadable:
		c.unknown[e.Path] = true
		c.trouble = "Some of its files cannot be read in the sandbox."
	case e.Path == "" || e.Kind != wire.EntryFile && e.Kind != wire.EntryDir && e.Kind != wire.EntryLink:
	case c.area.isDownloads() && (e.Kind == wire.EntryLink || strings.HasSuffix(e.Path, ".crdownload")):
	case e.Kind != wire.EntryDir && !fs.ValidPath(e.Path):
		p := strings.ToValidUTF8(e.Path, "\uFFFD")
		c.listed[p], c.got[p] = e, version{item: item{Kind: kindFile, Size: e.Size, Missing: "Its path leads outside the folder, or is not valid text."}}
	default:
		c.listed[strings.ToValidUTF8(e.Path, "\uFFFD")] = e
	}
}

// wanted lists the paths whose content is needed, what git ignores last, and
// returns how many are not ignored.
func (c *comparison) wanted() (paths []string, important int, bytes int64) {
	var ignored []string
	c.h.mu.Lock()
	defer c.h.mu.Unlock()
	judge := c.h.newJudge(c.area)
	defer judge.close()
	for p, e := range c.listed {
		f := c.area.at(p)
		_, settled := c.got[p]
		switch {
		case settled || gitrepo.Internal(p):
		case e.Kind == wire.EntryDir:
			c.got[p] = version{item: item{Kind: kindDir}}
		case e.Stamp == f.Stamp && e.Stamp >= wire.FirstStamp:
		case judge.ignoredAt(p) != "":
			ignored, bytes = append(ignored, p), bytes+onDisk(min(e.Size, 1<<40))
		default:
			paths, bytes = append(paths, p), bytes+onDisk(min(e.Size, 1<<40))
		}
	}
	// One huge file must not crowd out many small ones.
	bySize := func(p, q string) int {
		return cmp.Or(cmp.Compare(c.listed[p].Size, c.listed[q].Size), cmp.Compare(p, q))
	}
	slices.SortFunc(paths, bySize)
	slices.SortFunc(ignored, bySize)
	return append(paths, ignored...), len(paths), bytes
}

func (c *comparison) fetch(ctx context.Context) error {
	paths, important, bytes := c.wanted()
	if len(paths) == 0 {
		return nil
	}
	room := c.h.room(bytes)
	var held item
	keep := func(e wire.Entry, content io.Reader) (err error) {
		kind := kindFile
		if e.Kind == wire.EntryLink {
			kind = kindLink
		}
		room -= onDisk(e.Size)
		held, err = c.h.blobs.put(kind, content)
		if _, local := errors.AsType[*fs.PathError](err); local {
			return home.WriteFailure(err)
		}
		return err
	}
	for batch := range slices.Chunk(paths, fetchBatch) {
		req := wire.Select{Root: c.area.root(), Paths: batch, Bytes: max(room, 0)}
		if err := c.link.Fetch(ctx, req, keep, func(e wire.Entry, whole bool) { c.fetched(e, held, whole) }); err != nil {
			return err
		}
	}
	var precious []item
	for _, p := range paths[:important] {
		if it := c.got[p].item; it.Hash != "" {
			precious = append(precious, it)
		}
	}
	return c.h.blobs.flush(precious)
}

func (c *comparison) fetched(e wire.Entry, held item, whole bool) {
	missing := item{Kind: kindFile, Size: c.listed[e.Path].Size, Missing: "It cannot be read in the sandbox."}
	switch {
	case whole:
		held.Exec = e.Exec && held.Kind == kindFile
		c.got[e.Path] = version{held, e.Stamp}
	case e.Kind == wire.EntryTooLarge:
		missing.Missing = "There was no room for it on this computer: see " + settings.HeldMB.Key + " and the disk's free space."
		c.got[e.Path] = version{item: missing}
	case e.Kind == wire.EntryUnreadable:
		c.got[e.Path] = version{item: missing}
	} // Any other is changing under the fetch, and will be told of again.
}

// merge needs mu.
func (c *comparison) merge() {
	a := c.area
	for p, f := range a.Entries {
		if _, there := c.listed[p]; !there && f.guest().Kind != absent && f.Aside == 0 && !gitrepo.Internal(p) && c.knows(p) {
			c.got[p] = version{}
		}
	}
	var fresh []string
	for p, v := range c.got {
		was := a.at(p)
		if was.guest().same(v.item) && (was.Stamp == v.stamp || v.Kind == kindDir) {
			continue
		}
		c.changed = true
		if a.set(p, was.Base, v.item, v.stamp); a.at(p).pending(p) && !was.pending(p) {
			fresh = append(fresh, p)
		}
	}
	c.mergeRefs()
	if c.trouble != a.Trouble && (c.trouble != "" || c.scope[""]) {
		a.Trouble, c.changed = c.trouble, true
	}
	slices.Sort(fresh)
	c.h.noteHeld(a, fresh)
}

// knows reports whether p would have been listed if it were there.
func (c *comparison) knows(p string) bool { return covered(c.scope, p) && !covered(c.unknown, p) }
