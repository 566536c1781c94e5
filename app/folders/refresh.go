package folders

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/gitrepo"
	"belljar/guest/wire"
)

const changedInGuest = "The sandbox has changed it too, and keeps its own version."

// Refresh copies the host's later edits into the guest, wherever the guest has
// made none of its own.
func (h *Holding) Refresh(ctx context.Context, guest Guest) (client.FolderList, error) {
	release, err := h.takeTurn(ctx)
	if err != nil {
		return client.FolderList{}, err
	}
	defer release()
	defer h.sending()()
	if err := h.sync(ctx, guest.Link, everything); err != nil {
		return client.FolderList{}, err
	}
	// A folder that is gone holds up no other.
	for _, shared := range h.Folders().Folders {
		err = cmp.Or(err, h.refresh(ctx, guest, shared))
	}
	return h.Folders(), err
}

func (h *Holding) refresh(ctx context.Context, guest Guest, shared client.SharedFolder) error {
	s, err := h.survey(ctx, shared.Folder)
	if err != nil {
		return err
	}
	defer s.host.close()
	var a *area
	var parcels []parcel
	h.locked(func() {
		a = h.area(shared.Name)
		parcels = slices.Concat(a.removals(s), a.updates(s))
	})
	sent, err := h.send(ctx, guest, s, parcels, true)
	if err != nil {
		return err
	}
	h.locked(func() {
		a.record(s, sent)
		h.noteCopy("Refreshed", a)
		err = h.save()
	})
	h.excuseLeftOut(ctx, guest, s)
	return err
}

// removals lists what the host no longer has, the deepest first.
func (a *area) removals(s *survey) (parcels []parcel) {
	isDir := map[string]bool{}
	for _, f := range s.found {
		isDir[f.path] = f.info.IsDir()
	}
	for _, p := range slices.Backward(slices.Sorted(maps.Keys(a.Entries))) {
		f := a.at(p)
		if dir, there := isDir[p]; f.Base.Kind == absent || there && dir == (f.Base.Kind == kindDir) || covered(s.leftOut, p) {
			continue
		}
		if f.guest().Kind == absent {
			a.rebase(p, item{})
		} else if stamp, ok := a.replaceable(s, p, true); ok {
			parcels = append(parcels, parcel{found: found{path: p}, stamp: stamp})
		}
	}
	return parcels
}

func (a *area) updates(s *survey) (parcels []parcel) {
	for _, at := range s.found {
		f, now := a.at(at.path), item{Kind: kindDir}
		if !at.info.IsDir() {
			if f.Base.untouched(at.info) {
				continue
			}
			now = item{Kind: kindFile} // A new file is read only once, to be sent.
			if f.Base.Kind != absent || f.Now != nil {
				now, _ = s.host.current(at.path, io.Discard)
			}
		}
		switch {
		case now.Secret && now.Hash == "":
			s.hide(at.path)
		case now.Kind != absent && now.same(f.guest()):
			a.set(at.path, now, now, f.Stamp)
		case now.Kind != absent && now.sameContent(f.Base) && (now.Exec == f.Base.Exec || !hostKeepsExec):
		default:
			if stamp, ok := a.replaceable(s, at.path, false); ok {
				parcels = append(parcels, parcel{found: at, stamp: stamp})
			}
		}
	}
	return parcels
}

// replaceable returns the stamp that the guest's p must still have to be replaced.
func (a *area) replaceable(s *survey, p string, removal bool) (wire.Stamp, bool) {
	switch f := a.at(p); {
	case a.ReadOnly:
		return wire.StampAny, true
	case gitrepo.Internal(p):
		// Once the agent has used git, its branches and index are its own.
		rest, _ := gitrepo.Inside(p)
		r := a.Repos[gitrepo.Owner(p)]
		adds := !removal && (strings.HasPrefix(rest, "objects") || strings.HasPrefix(rest, "refs/remotes"))
		return wire.StampAny, r == nil || !r.Used || adds
	case f.Now != nil:
		s.skip(p, changedInGuest)
		return 0, false
	case f.Base.Kind == kindDir && removal: // It goes only if it is empty.
		return wire.StampAny, true
	case f.Base.reviewed().Kind == absent:
		return wire.StampAbsent, true
	default:
		return f.Stamp, true
	}
}

// record notes what a share or refresh did.
func (a *area) record(s *survey, sent []parcel) {
	a.findRepos(s)
	for _, p := range sent {
		if p.stamp == wire.StampUnknown {
			if p.item.Kind != kindDir && a.at(p.path).Base.Kind != kindDir && !gitrepo.Internal(p.path) {
				s.skip(p.path, changedInGuest)
			}
			continue
		}
		a.set(p.path, p.item, p.item, p.stamp)
		if r := a.Repos[gitrepo.Owner(p.path)]; r != nil && gitrepo.NamesCommits(p.path) && p.item.Kind != kindDir {
			if r.Stamps[p.path] = p.stamp; p.item.Kind == absent {
				delete(r.Stamps, p.path)
			}
		}
		if p.item.Kind != kindDir && !s.leftOut[p.path] {
			s.report.Files, s.report.Bytes = s.report.Files+1, s.report.Bytes+p.item.Size
		}
	}
	a.SharedFolder = s.report
}

func (a *area) findRepos(s *survey) {
	for _, f := range s.found {
		if _, nested := gitrepo.Inside(f.path); f.info.IsDir() && path.Base(f.path) == ".git" && !nested {
			if a.Repos[f.path] == nil {
				a.Repos[f.path] = &repo{Stamps: map[string]wire.Stamp{}, Reviewed: map[string]bool{}}
			}
			a.Repos[f.path].learn(s.host, f.path)
		}
	}
}
