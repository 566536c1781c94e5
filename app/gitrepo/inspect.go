package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"belljar/app/filenames"
)

const (
	maxDepth = 200
	// maxVisits bounds the work on trees that name each other again and again.
	maxVisits = 5_000_000
	maxListed = 200
)

// Inspection is what a branch's new commits do.
type Inspection struct {
	// Summary lists the commits and the files that they touch.
	Summary string
	// Protected is a file that they touch which can run by itself, if there is one.
	Protected string
	// Withheld is a file that they touch which the guest was not shown, if there is one.
	Withheld string
	objects  []plumbing.Hash
}

type inspector struct {
	repo     *Repo
	exported *Exported
	seen     map[plumbing.Hash]bool
	visits   int
	touched  map[string]bool
	withheld func(p string) bool
	Inspection
}

// Inspect checks every object that tip needs and that the repository lacks.
// withheld, which may be nil, knows the paths that are kept from the guest.
func (r *Repo) Inspect(exported *Exported, tip plumbing.Hash, withheld func(p string) bool) (*Inspection, error) {
	in := &inspector{repo: r, exported: exported, seen: map[plumbing.Hash]bool{}, touched: map[string]bool{}, withheld: withheld}
	var log []string
	for queue := []plumbing.Hash{tip}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if isNew, err := in.need(id, plumbing.CommitObject); err != nil {
			return nil, err
		} else if !isNew {
			continue
		}
		c, err := in.commit(id)
		if err != nil {
			return nil, err
		}
		log, queue = append(log, fmt.Sprintf("%.10s %s", id, c.subject)), append(queue, c.parents...)
	}
	var files []string
	for p := range in.touched {
		files = append(files, p)
	}
	slices.Sort(files)
	in.Summary = list("Commits", log) + list("Files that they touch", files)
	return &in.Inspection, nil
}

func list(title string, lines []string) string {
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], "and more")
	}
	return strings.Join(append([]string{title + ":"}, lines...), "\n  ") + "\n"
}

// need makes sure that an object is to be had, and reports whether it is the
// guest's and is met for the first time.
func (in *inspector) need(id plumbing.Hash, kind plumbing.ObjectType) (isNew bool, err error) {
	s, exported := in.exported.objects[id]
	if !exported {
		if _, err := in.repo.store.EncodedObject(kind, id); err != nil {
			return false, errors.New("The commits build on something that this computer's repository does not have.")
		}
		return false, nil
	}
	if s.kind != kind {
		return false, errDamaged
	}
	if in.seen[id] {
		return false, nil
	}
	in.seen[id], in.objects = true, append(in.objects, id)
	return true, nil
}

func (in *inspector) read(id plumbing.Hash, kind plumbing.ObjectType) ([]byte, error) {
	if s, ok := in.exported.objects[id]; ok && s.kind == kind {
		return io.ReadAll(in.exported.open(s))
	}
	object, err := in.repo.store.EncodedObject(kind, id)
	if err != nil {
		return nil, errors.New("The commits build on something that this computer's repository does not have.")
	}
	content, err := object.Reader()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// commit checks one commit by what it changes from its first parent.
func (in *inspector) commit(id plumbing.Hash) (commit, error) {
	data, err := in.read(id, plumbing.CommitObject)
	if err != nil {
		return commit{}, err
	}
	c, err := parseCommit(data)
	if err != nil {
		return c, err
	}
	var before plumbing.Hash
	if len(c.parents) > 0 {
		// The host's own commits may be older than the rules.
		if data, err = in.read(c.parents[0], plumbing.CommitObject); err != nil {
			return c, err
		}
		first, _, _ := strings.Cut(string(data), "\n")
		before = plumbing.NewHash(strings.TrimPrefix(first, "tree "))
	}
	return c, in.compare("", before, c.tree, 0)
}

func (in *inspector) tree(id plumbing.Hash) ([]treeEntry, error) {
	if id.IsZero() {
		return nil, nil
	}
	data, err := in.read(id, plumbing.TreeObject)
	if err != nil {
		return nil, err
	}
	entries, err := parseTree(data)
	if in.visits += 1 + len(entries); in.visits > maxVisits {
		return nil, errors.New("The commits are too large to check.")
	}
	return entries, err
}

func (in *inspector) compare(dir string, before, after plumbing.Hash, depth int) error {
	if _, err := in.need(after, plumbing.TreeObject); err != nil || before == after {
		return err
	}
	if depth > maxDepth {
		return errors.New("The commits' folders are nested too deeply.")
	}
	old, oldErr := in.tree(before)
	entries, err := in.tree(after)
	had := map[string]treeEntry{}
	for _, entry := range old {
		had[entry.name] = entry
	}
	if err := cmp.Or(oldErr, err, checkTree(entries, had)); err != nil {
		return err
	}
	if in.Protected == "" && IsRepository(func(name string) bool {
		return slices.ContainsFunc(entries, func(entry treeEntry) bool { return filenames.Key(entry.name) == name })
	}) {
		in.Protected = path.Clean(dir)
	}
	for _, entry := range entries {
		if was := had[entry.name]; was != entry {
			if err := in.changed(path.Join(dir, entry.name), was, entry, depth); err != nil {
				return err
			}
		}
		delete(had, entry.name)
	}
	for _, gone := range had {
		if err := in.removed(path.Join(dir, gone.name), gone, depth); err != nil {
			return err
		}
	}
	return nil
}

func (in *inspector) removed(p string, gone treeEntry, depth int) error {
	if gone.mode != filemode.Dir || depth > maxDepth {
		in.touch(p, filemode.Regular)
		return nil
	}
	entries, err := in.tree(gone.id)
	for i := 0; err == nil && i < len(entries); i++ {
		err = in.removed(path.Join(p, entries[i].name), entries[i], depth+1)
	}
	return err
}

func (in *inspector) changed(p string, was, entry treeEntry, depth int) (err error) {
	if entry.mode == filemode.Dir {
		if was.mode != filemode.Dir {
			was.id = plumbing.ZeroHash
		}
		return in.compare(p, was.id, entry.id, depth+1)
	}
	if was.mode == filemode.Dir {
		if err := in.removed(p, was, depth); err != nil {
			return err
		}
	}
	in.touch(p, entry.mode)
	if entry.mode != filemode.Submodule {
		_, err = in.need(entry.id, plumbing.BlobObject)
	}
	return err
}

func (in *inspector) touch(p string, mode filemode.FileMode) {
	if len(in.touched) <= maxListed {
		in.touched[p] = true
	}
	if in.Protected == "" && (mode != filemode.Regular || filenames.Protected(p) != "") {
		in.Protected = p
	}
	if in.Withheld == "" && in.withheld != nil && in.withheld(p) {
		in.Withheld = p
	}
}
