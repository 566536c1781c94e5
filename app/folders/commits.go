package folders

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"belljar/app/client"
	"belljar/app/gitrepo"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const exportTimeout = 2 * time.Minute

// repo is a git repository that went into the guest with its folder.
type repo struct {
	// Known are the commits that the host's refs stood at.
	Known []string `json:"known"`
	// Stamps are those of the guest's files that name commits.
	Stamps map[string]wire.Stamp `json:"stamps"`
	// Used says that they have ever changed; Stale, since Export was made.
	Used  bool `json:"used,omitzero"`
	Stale bool `json:"stale,omitzero"`
	// Export holds the objects of Branches.
	Export   item     `json:"export,omitzero"`
	Branches []branch `json:"branches"`
	// Reviewed are the commits that were applied or discarded.
	Reviewed map[string]bool `json:"reviewed"`
	Trouble  string          `json:"trouble,omitzero"`
}

// branch is one of the guest's that has new commits.
type branch struct {
	Name      string `json:"name"`
	Commit    string `json:"commit"`
	Protected string `json:"protected,omitzero"`
	Withheld  string `json:"withheld,omitzero"`
	Refusal   string `json:"refusal,omitzero"`
}

func (r *repo) pending() []branch {
	return slices.DeleteFunc(slices.Clone(r.Branches), func(b branch) bool { return r.Reviewed[b.Commit] })
}

// openRepo opens the host's repository in the .git folder dir, with its refs.
func (d *hostFolder) openRepo(dir string) (*gitrepo.Repo, map[string]string, error) {
	if s := d.locate(dir); s.existing != dir || s.info.Mode().Type() != os.ModeDir {
		return nil, nil, errors.New("This computer no longer has the repository.")
	}
	repository, err := gitrepo.Open(d.full(dir))
	if err == nil {
		var refs map[string]string
		if refs, err = repository.Refs(); err == nil {
			return repository, refs, nil
		}
		repository.Close()
	}
	return nil, nil, fmt.Errorf("Commits cannot be added to this computer's repository: %s.", cause(err))
}

func (r *repo) learn(host *hostFolder, dir string) {
	if repository, refs, err := host.openRepo(dir); err == nil {
		repository.Close()
		r.Known = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(r.Known, maps.Values(refs)))))
	}
}

// mergeRefs finds the repositories whose branches may have moved. It needs mu.
func (c *comparison) mergeRefs() {
	moved := func(r *repo) { r.Used, r.Stale, c.changed = true, true, true }
	for _, r := range c.area.Repos {
		for p := range r.Stamps {
			if _, there := c.listed[p]; !there && c.knows(p) {
				delete(r.Stamps, p)
				moved(r)
			}
		}
	}
	for p, e := range c.listed {
		if e.Kind == wire.EntryDir || !gitrepo.NamesCommits(p) {
			continue
		}
		if r := c.area.Repos[gitrepo.Owner(p)]; r != nil && r.Stamps[p] != e.Stamp {
			if _, known := r.Stamps[p]; known || len(r.Stamps) < len(r.Known)+fetchBatch {
				r.Stamps[p] = e.Stamp
			}
			moved(r)
		}
	}
}

func (c *comparison) fetchCommits(ctx context.Context) error {
	stale := map[string]repo{}
	var folder client.Folder
	c.h.locked(func() {
		folder = c.area.Folder
		for dir, r := range c.area.Repos {
			if r.Stale && c.area.isGuestDir(dir) {
				stale[dir] = *r
			}
		}
	})
	for dir, was := range stale {
		export, err := c.export(ctx, dir, was.Known)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		var branches []branch
		if err == nil {
			branches, err = c.h.inspectAll(folder, dir, export)
		}
		c.h.locked(func() {
			r := c.area.Repos[dir]
			if c.changed, r.Trouble = true, ""; err != nil {
				r.Trouble = err.Error()
				return
			}
			r.Stale, r.Export, r.Branches = false, export, branches
		})
	}
	return nil
}

// export has git, in the guest, print the objects that the host lacks.
func (c *comparison) export(ctx context.Context, dir string, known []string) (item, error) {
	var stdin strings.Builder
	for _, id := range known {
		stdin.WriteString("^" + id + "\n")
	}
	req := wire.Exec{
		Command: gitrepo.Export, Cwd: c.area.root() + "/" + dir, Stdin: []byte(stdin.String()),
		TimeoutMS: exportTimeout.Milliseconds(), MaxOutput: int(max(c.h.room(0), 1)),
		// Git obeys the agent's config, so during a takeover it waits for the last moment.
		Owner: c.h.flushing.Load(),
	}
	out, in := io.Pipe()
	defer out.Close()
	go func() {
		switch exit, err := c.link.Exec(ctx, req, in, io.Discard); {
		case err != nil:
			in.CloseWithError(errors.New(inWords(err)))
		case exit.Truncated:
			in.CloseWithError(fmt.Errorf("There is no room for the commits: see %s and the disk's free space.", settings.HeldMB.Key))
		case exit.Code != 0:
			in.CloseWithError(errors.New("Git cannot read the repository in the sandbox."))
		default:
			in.Close()
		}
	}()
	export, err := c.h.blobs.put(kindFile, out)
	if err != nil {
		return export, err
	}
	return export, c.h.blobs.flush([]item{export})
}

// withExport opens the guest's objects beside the host's repository.
func (h *Holding) withExport(host *hostFolder, dir string, export item, use func(*gitrepo.Repo, map[string]string, *gitrepo.Exported) error) error {
	f, err := os.Open(h.blobs.path(export))
	if err != nil {
		return fmt.Errorf("%w.", errDamaged)
	}
	defer f.Close()
	exported, err := gitrepo.ReadExport(f, export.Size)
	if err != nil {
		return err
	}
	repository, refs, err := host.openRepo(dir)
	if err != nil {
		return err
	}
	defer repository.Close()
	return use(repository, refs, exported)
}

func (h *Holding) inspectAll(folder client.Folder, dir string, export item) (branches []branch, err error) {
	host, err := h.openHost(folder)
	if err != nil {
		return nil, errors.New(folderGone)
	}
	defer host.close()
	err = h.withExport(host, dir, export, func(repository *gitrepo.Repo, _ map[string]string, exported *gitrepo.Exported) error {
		withheld := host.withheldIn(parent(dir))
		for _, tip := range exported.Tips {
			b := branch{Name: strings.ToValidUTF8(tip.Name, "-"), Commit: tip.Commit.String()}
			if slices.ContainsFunc(branches, func(other branch) bool { return other.Commit == b.Commit }) {
				continue
			}
			if inspection, err := repository.Inspect(exported, tip.Commit, withheld); err != nil {
				b.Refusal = err.Error()
			} else {
				b.Protected, b.Withheld = inspection.Protected, inspection.Withheld
			}
			branches = append(branches, b)
		}
		return nil
	})
	return branches, err
}

const headsDir = "refs/heads/"

// branchEntries offers each pending branch as the file that would be its ref.
func (j *judge) branchEntries(sandbox, dir string, r *repo) (entries []entry) {
	pending := r.pending()
	if len(pending) == 0 {
		return nil
	}
	refs, failure := map[string]string{}, errors.New(folderGone)
	if j.open() {
		var repository *gitrepo.Repo
		var found map[string]string
		if repository, found, failure = j.host.openRepo(dir); failure == nil {
			refs = found
			repository.Close()
		}
	}
	for _, b := range pending {
		name := gitrepo.NewBranch(refs, sandbox, b.Name)
		refs[headsDir+name] = b.Commit
		e := j.newEntry(path.Join(dir, headsDir, name), item{}, r.Export)
		switch e.Branch, e.Commit = name, b.Commit; {
		case failure != nil:
			e.refuse(failure.Error())
		case b.Refusal != "":
			e.refuse(b.Refusal)
		case b.Protected != "":
			e.Protected, e.Reason = true, fmt.Sprintf("Its commits touch %.200s, which can run by itself once they are checked out.", b.Protected)
		}
		if b.Withheld != "" && !e.Refused {
			e.Protected = true
			e.explain(fmt.Sprintf("Its commits delete or write %.200s, which is hidden from the sandbox.", b.Withheld))
		}
		entries = append(entries, e)
	}
	return entries
}

// describeBranch is what a diff shows of commits.
func (h *Holding) describeBranch(host *hostFolder, e *entry) (summary string, err error) {
	err = h.withExport(host, gitrepo.Owner(e.Rel), e.After, func(repository *gitrepo.Repo, _ map[string]string, exported *gitrepo.Exported) error {
		inspection, err := repository.Inspect(exported, plumbing.NewHash(e.Commit), nil)
		if err == nil {
			summary = inspection.Summary
		}
		return err
	})
	return summary, err
}

// importBranch checks and stores a branch's objects, and returns its ref's content.
func (h *Holding) importBranch(host *hostFolder, e *entry) (ref item, err error) {
	err = h.withExport(host, gitrepo.Owner(e.Rel), e.After, func(repository *gitrepo.Repo, refs map[string]string, exported *gitrepo.Exported) error {
		if gitrepo.Taken(refs, e.Branch) {
			return errors.New("This computer's repository has a branch of that name now.")
		}
		inspection, err := repository.Inspect(exported, plumbing.NewHash(e.Commit), nil)
		if err != nil {
			return err
		}
		return repository.Import(exported, inspection)
	})
	if err != nil {
		return item{}, err
	}
	return h.blobs.put(kindFile, strings.NewReader(e.Commit+"\n"))
}
