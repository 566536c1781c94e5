package folders

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"belljar/app/fault"
	"belljar/app/gitrepo"
)

// step replaces one thing on the host, if that is still From.
type step struct {
	Area string `json:"area"`
	Path string `json:"path"`
	From item   `json:"from,omitzero"`
	To   item   `json:"to,omitzero"`
	// Base is what was the path's base before.
	Base   item   `json:"base,omitzero"`
	Commit string `json:"commit,omitzero"`
	// Listed is false for a folder that only comes or goes with its files.
	Listed bool `json:"listed,omitzero"`
}

func (s step) label() string { return s.Area + "/" + s.Path }

// took records that a step was taken, or taken back, which left base.
func (a *area) took(s step, base item, applied bool) {
	if s.Commit != "" {
		a.Repos[gitrepo.Owner(s.Path)].Reviewed[s.Commit] = applied
	} else if !gitrepo.Internal(s.Path) {
		a.rebase(s.Path, base)
	}
}

// writer takes steps in the host's folders. All new content is on disk, beside
// its place, before the first of them.
type writer struct {
	blobs   *blobs
	hosts   map[string]*hostFolder
	staging string
}

// take returns the steps that were taken, even when a later one failed. One that
// finds its work done counts as taken.
func (h *Holding) take(id string, steps []step, o *outcome) (taken []step, err error) {
	w := &writer{blobs: h.blobs, hosts: map[string]*hostFolder{}, staging: ".belljar-apply-" + id}
	defer w.close()
	for _, s := range steps {
		if err := w.enter(h, s.Area); err != nil {
			return nil, writeFailure(s.Area, err)
		}
	}
	if err := w.stageAll(steps); err != nil {
		return nil, err
	}
	for i, s := range steps {
		obstacle, err := w.take(i, s)
		switch {
		case err != nil:
			return taken, writeFailure(s.label(), err)
		case obstacle == "":
			if taken = append(taken, s); s.Listed {
				o.Applied = append(o.Applied, s.label())
			}
		case s.Listed:
			o.skip(s.label(), obstacle)
		}
	}
	w.flushFolders(taken)
	return taken, nil
}

func writeFailure(what string, err error) error {
	return fault.New(fault.Conflict, "%s cannot be written: %s.", what, cause(err)).
		WithHint("Check the folder's permissions and free space, and that no program holds the file open.").WithCause(err)
}

func (w *writer) enter(h *Holding, name string) error {
	if w.hosts[name] != nil {
		return nil
	}
	host, err := h.openHost(h.area(name).Folder)
	if err != nil {
		return err
	}
	w.hosts[name] = host
	if err := host.root.RemoveAll(w.staging); err != nil {
		return err
	}
	return host.root.Mkdir(w.staging, 0o700)
}

func (w *writer) close() {
	for _, host := range w.hosts {
		_ = host.root.RemoveAll(w.staging)
		host.close()
	}
}

func (w *writer) staged(i int) string { return path.Join(w.staging, strconv.Itoa(i)) }

func (w *writer) stageAll(steps []step) error {
	var group errgroup.Group
	group.SetLimit(flushers)
	for i, s := range steps {
		if s.To.reviewed().Kind == absent {
			continue
		}
		group.Go(func() error {
			if err := w.blobs.create(w.hosts[s.Area].root, w.staged(i), s.To); err != nil {
				return writeFailure(s.label(), err)
			}
			return nil
		})
	}
	return group.Wait()
}

// create makes a new file or link, or leaves nothing.
func (b *blobs) create(root *os.Root, name string, it item) error {
	if it.Kind == kindLink {
		var target strings.Builder
		if err := b.copyTo(&target, it); err != nil {
			return err
		}
		return root.Symlink(filepath.FromSlash(target.String()), name)
	}
	mode := fs.FileMode(0o666)
	if it.Exec {
		mode = 0o777
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if it.Mode != 0 {
		_ = f.Chmod(it.Mode) // Not every disk has permissions.
	}
	if err := cmp.Or(b.copyTo(f, it), f.Sync(), f.Close()); err != nil {
		return errors.Join(err, root.Remove(name))
	}
	return nil
}

// take looks at the path once more, and then writes. It returns what is in the
// way, if anything is.
func (w *writer) take(i int, s step) (obstacle string, err error) {
	host := w.hosts[s.Area]
	delete(host.listings, s.Path)
	if s.From.Kind == absent { // The listing may be older than a file that has just been made.
		if _, err := host.root.Lstat(s.Path); err == nil && host.locate(s.Path).existing != s.Path {
			delete(host.listings, parent(s.Path))
		}
	}
	now, err := host.current(s.Path, io.Discard)
	switch at := host.locate(s.Path); {
	case err != nil || now.Secret:
		return editedMeanwhile, nil //nolint:nilerr // It is no longer what was reviewed.
	case now.same(s.To) && !s.From.sameContent(s.To):
		return "", nil
	case !now.sameContent(s.From):
		return editedMeanwhile, nil
	case at.twin != "":
		return twinOf(at.twin), nil
	case at.existing != s.Path && (at.existing != parent(s.Path) || at.info != nil && at.info.Mode().Type() != fs.ModeDir):
		return notAFolder(parent(s.Path)), nil
	case s.From.Kind == kindDir && len(host.listing(s.Path)) > 0:
		return "It is not empty.", nil
	}
	switch s.To.Kind {
	case absent:
		err = host.root.Remove(s.Path)
	case kindDir:
		err = host.root.Mkdir(s.Path, cmp.Or(s.To.Mode, 0o777))
	case kindFile, kindLink:
		err = host.root.Rename(w.staged(i), s.Path)
	}
	if err == nil {
		host.wrote(s.Path, s.To.Kind != absent)
	}
	return "", err
}

const editedMeanwhile = "It has changed on this computer meanwhile, and is left as it is."

// flushFolders makes the new names outlast a power cut, where the OS can.
func (w *writer) flushFolders(taken []step) {
	done := map[[2]string]bool{}
	for _, s := range taken {
		if key := [2]string{s.Area, path.Dir(s.Path)}; !done[key] {
			done[key] = true
			if dir, err := w.hosts[s.Area].root.Open(key[1]); err == nil {
				_, _ = dir.Sync(), dir.Close()
			}
		}
	}
}
