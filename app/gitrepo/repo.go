package gitrepo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"belljar/app/filenames"
)

// Repo is a repository of the host.
type Repo struct {
	store  *filesystem.Storage
	config *config.Config
}

// Open reads the repository whose .git folder is dir.
func Open(dir string) (*Repo, error) {
	text, err := os.ReadFile(filepath.Join(dir, "config"))
	if err != nil {
		return nil, err
	}
	parsed, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("its config cannot be read: %w", err)
	}
	store := filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(8*cache.MiByte), filesystem.Options{LargeObjectThreshold: 1 << 20})
	return &Repo{store, parsed}, nil
}

// Close lets go of the repository's files.
func (r *Repo) Close() { _ = r.store.Close() }

// Runs lists the paths, as its config spells them, of the hooks and further
// configs that the repository uses: the first from the work tree, the rest from .git.
func (r *Repo) Runs() (hooks string, includes []string) {
	includes = r.config.Section("include").OptionAll("path")
	for _, sub := range r.config.Section("includeIf").Subsections {
		includes = append(includes, sub.OptionAll("path")...)
	}
	return r.config.Section("core").Option("hooksPath"), includes
}

// Tracked returns the paths in the index, which no ignore file applies to.
func (r *Repo) Tracked() map[string]bool {
	tracked := map[string]bool{}
	if index, err := r.store.Index(); err == nil {
		for _, entry := range index.Entries {
			tracked[entry.Name] = true
		}
	}
	return tracked
}

// Refs returns where each ref stands, by its full name.
func (r *Repo) Refs() (map[string]string, error) {
	extensions := r.config.Section("extensions")
	if strings.EqualFold(extensions.Option("objectFormat"), "sha256") || strings.EqualFold(extensions.Option("refStorage"), "reftable") {
		return nil, errors.New("it uses SHA-256 or reftable")
	}
	iter, err := r.store.IterReferences()
	if err != nil {
		return nil, err
	}
	refs := map[string]string{}
	err = iter.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference {
			refs[ref.Name().String()] = ref.Hash().String()
		}
		return nil
	})
	return refs, err
}

// Import stores the objects that were inspected. No ref leads to them yet.
func (r *Repo) Import(exported *Exported, inspection *Inspection) error {
	for _, id := range slices.Backward(inspection.objects) {
		if r.store.HasEncodedObject(id) == nil {
			continue
		}
		s := exported.objects[id]
		w, writeHeader, err := r.store.LazyWriter()
		if err != nil {
			return err
		}
		if err = writeHeader(s.kind, s.size); err == nil {
			_, err = io.Copy(w, exported.open(s))
		}
		if err := errors.Join(err, w.Close()); err != nil {
			return err
		}
	}
	return nil
}

const heads = "refs/heads/"

var notInBranch = regexp.MustCompile(`[^\pL\pN_-]+`)

// Taken reports whether a branch of this name would clash with one of refs.
func Taken(refs map[string]string, branch string) bool {
	want := filenames.Key(heads+branch) + "/"
	for ref := range refs {
		if key := filenames.Key(ref) + "/"; strings.HasPrefix(key, want) || strings.HasPrefix(want, key) {
			return true
		}
	}
	return false
}

// NewBranch names a branch for a sandbox's own, clashing with none of refs.
func NewBranch(refs map[string]string, sandbox, branch string) string {
	base := "belljar/"
	if Taken(refs, base+"?") { // Only a branch named belljar clashes with that.
		base = "belljar-"
	}
	base += notInBranch.ReplaceAllString(sandbox+"-"+branch, "-")
	name := base
	for n := 2; Taken(refs, name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
