package folders

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"belljar/app/filenames"
	"belljar/app/gitrepo"
)

// gitView is what a judge has read of the host's own git files and links.
type gitView struct {
	// patterns are all that apply in a folder.
	patterns map[string][]gitignore.Pattern
	tracked  map[string]bool
	// aliases say, by key, what a path is that a protected one leads to.
	aliases map[string]string
	// guestKeys are those of all paths that the guest has or had.
	guestKeys map[string]bool
	// repositories says of a folder whether git would take it for one.
	repositories map[string]bool
	outer        *outerTree
}

// outerTree is the work tree that a shared folder is a part of. It is empty if there is none.
type outerTree struct {
	// gitDir leads to its .git from the shared folder, and place the other way.
	gitDir, place string
	// patterns are those of the folders above the shared one.
	patterns []gitignore.Pattern
}

var ignoreFiles = []string{".git/info/exclude", ".gitignore"}

func (j *judge) outerTree() *outerTree {
	if j.outer == nil {
		j.outer = findOuterTree(j.host.path)
	}
	return j.outer
}

func findOuterTree(top string) *outerTree {
	tree := &outerTree{gitDir: ".git"}
	for ; !exists(filepath.Join(top, ".git")); top = filepath.Dir(top) {
		if top == filepath.Dir(top) {
			return &outerTree{}
		}
		tree.gitDir, tree.place = "../"+tree.gitDir, path.Join(filepath.Base(top), tree.place)
	}
	if tree.place == "" {
		return &outerTree{}
	}
	for prefix := range prefixes(tree.place) {
		for _, name := range ignoreFiles {
			file := filepath.Join(top, parent(prefix), name)
			if info, err := os.Lstat(file); err == nil && isFile(info) {
				text, _ := os.ReadFile(file)
				tree.patterns = append(tree.patterns, parseIgnores(string(text), parent(prefix))...)
			}
		}
		// A folder that is ignored as a whole is no part of the project around it.
		if gitignore.NewMatcher(tree.patterns).Match(strings.Split(prefix, "/"), true) {
			tree.patterns = nil
			break
		}
	}
	return tree
}

// ignoredAt returns p, or the folder above it, that the host's git ignores.
func (j *judge) ignoredAt(p string) string {
	if _, inGit := gitrepo.Inside(p); inGit || !j.open() {
		return ""
	}
	for prefix := range prefixes(p) {
		matcher := gitignore.NewMatcher(j.patternsIn(parent(prefix)))
		if matcher.Match(strings.Split(path.Join(j.outerTree().place, prefix), "/"), prefix != p) && !j.isTracked(p) {
			return prefix
		}
	}
	return ""
}

func (j *judge) patternsIn(dir string) []gitignore.Pattern {
	if patterns, ok := j.patterns[dir]; ok {
		return patterns
	}
	patterns := slices.Clip(j.outerTree().patterns)
	if dir != "" {
		patterns = slices.Clip(j.patternsIn(parent(dir)))
	}
	for _, name := range ignoreFiles {
		var text strings.Builder
		_, _ = j.host.current(path.Join(dir, name), &text)
		patterns = append(patterns, parseIgnores(text.String(), path.Join(j.outerTree().place, dir))...)
	}
	if j.patterns == nil {
		j.patterns = map[string][]gitignore.Pattern{}
	}
	j.patterns[dir] = patterns
	return patterns
}

func parseIgnores(text, dir string) (patterns []gitignore.Pattern) {
	var domain []string
	if dir != "" {
		domain = strings.Split(dir, "/")
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}

func (j *judge) eachRepo(visit func(dir string, repository *gitrepo.Repo)) {
	dirs := slices.Collect(maps.Keys(j.area.Repos))
	if outer := j.outerTree(); outer.gitDir != "" {
		dirs = append(dirs, outer.gitDir)
	}
	for _, dir := range dirs {
		if repository, err := gitrepo.Open(j.host.full(dir)); err == nil {
			visit(dir, repository)
			repository.Close()
		}
	}
}

func (j *judge) isTracked(p string) bool {
	if j.tracked == nil {
		j.tracked = map[string]bool{}
		j.eachRepo(func(dir string, repository *gitrepo.Repo) {
			for name := range repository.Tracked() {
				j.tracked[path.Join(j.outerTree().place, parent(dir), name)] = true
			}
		})
	}
	return j.tracked[path.Join(j.outerTree().place, p)]
}

// aliasOf says what p is under another name: the target of a protected link, or
// a hook or config that the host's git is set to use.
func (j *judge) aliasOf(p string) string {
	if j.aliases == nil {
		j.findAliases()
	}
	for prefix := range prefixes(filenames.Key(p)) {
		if what := j.aliases[prefix]; what != "" {
			return what
		}
	}
	return ""
}

func (j *judge) findAliases() {
	j.aliases = map[string]string{}
	add := func(from, target, what string) {
		if !filepath.IsAbs(target) {
			target = filepath.Join(j.host.path, from, target)
		}
		resolved, _ := filepath.EvalSymlinks(target)
		for _, full := range []string{target, resolved} {
			if rel, err := filepath.Rel(j.host.path, full); err == nil && filepath.IsLocal(rel) {
				j.aliases[filenames.Key(filepath.ToSlash(rel))] = what
			}
		}
	}
	links := []string{}
	for p, f := range j.area.Entries {
		if f.Base.Kind == kindLink {
			links = append(links, p)
		}
	}
	for _, skipped := range j.area.Skipped { // A link with an absolute target is not copied.
		links = append(links, skipped.Path)
	}
	for _, p := range links {
		if target, err := j.host.root.Readlink(p); err == nil && filenames.Protected(p) != "" {
			add(parent(p), target, filenames.Protected(p))
		}
	}
	j.eachRepo(func(dir string, repository *gitrepo.Repo) {
		hooks, includes := repository.Runs()
		if hooks != "" {
			add(parent(dir), hooks, filenames.Protected(dir))
		}
		for _, include := range includes {
			add(dir, include, filenames.Protected(dir))
		}
	})
}
