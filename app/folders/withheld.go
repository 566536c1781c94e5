package folders

import (
	"context"
	"io"
	"path"
	"path/filepath"
	"time"

	"belljar/app/gitrepo"
	"belljar/guest/wire"
)

const (
	excuseTimeout = 20 * time.Second
	// The owner's refresh must not start programs that the agent named in the repository.
	excuseCommand = "git -c core.fsmonitor=false -c core.hooksPath=/dev/null update-index --skip-worktree -z --stdin"
)

// excuseLeftOut tells the guest's git not to miss the tracked files that were left
// out, or `git commit -a` would delete them. Should it fail, such a branch is marked.
func (h *Holding) excuseLeftOut(ctx context.Context, guest Guest, s *survey) {
	if len(s.leftOut) == 0 || s.report.ReadOnly {
		return
	}
	missing := map[string][]byte{} // by work tree
	h.locked(func() {
		a := h.area(s.report.Name)
		for dir := range a.Repos {
			repository, err := gitrepo.Open(s.host.full(dir))
			if err != nil {
				continue
			}
			tree := path.Join(a.root(), parent(dir))
			for name := range repository.Tracked() {
				if p := path.Join(parent(dir), name); covered(s.leftOut, p) && a.Entries[p] == nil {
					missing[tree] = append(missing[tree], name+"\x00"...)
				}
			}
			repository.Close()
		}
	})
	ctx, cancel := context.WithTimeout(ctx, excuseTimeout)
	defer cancel()
	for tree, names := range missing {
		req := wire.Exec{Command: excuseCommand, Cwd: tree, Stdin: names, TimeoutMS: excuseTimeout.Milliseconds(), MaxOutput: 4096}
		if exit, err := guest.Exec(ctx, req, io.Discard, io.Discard); err != nil || exit.Code != 0 {
			h.Log.Warn("cannot tell the guest's git of hidden files", "folder", s.report.Name, "error", err)
		}
	}
}

// withheldIn returns a test for the paths of a work tree that a guest is not shown whole.
func (d *hostFolder) withheldIn(tree string) func(string) bool {
	shown := map[string]bool{}
	return func(name string) bool {
		p := path.Join(tree, name)
		if shown[p] {
			return false
		}
		it, err := d.current(p, io.Discard)
		if it.Kind == kindLink {
			target, _ := d.root.Readlink(p)
			_, err = d.checkLink(p, filepath.ToSlash(target))
		}
		withheld := err != nil || it.Secret || d.hider.Hides(p, false)
		if !withheld && it.Kind != absent {
			shown[p] = true
		}
		return withheld
	}
}
