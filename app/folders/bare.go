package folders

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"belljar/app/filenames"
	"belljar/app/gitrepo"
)

// placeInRepository spells dir as a path in ".git" if it is, or is in, a
// repository's own folder of any name. Otherwise it returns "".
func placeInRepository(dir string) string {
	for rest := ""; ; rest, dir = path.Join(filepath.Base(dir), rest), filepath.Dir(dir) {
		if gitrepo.IsRepository(func(name string) bool {
			return exists(filepath.Join(dir, name)) || exists(filepath.Join(dir, strings.ToUpper(name)))
		}) {
			return path.Join(".git", rest)
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// asGitPath spells p as if the repository's folder that it is in, if any, were named .git.
func (d *hostFolder) asGitPath(p string) string {
	if _, inGit := gitrepo.Inside(p); inGit {
		return p
	}
	for dir := range prefixes(parent(p)) {
		if dir != "" && gitrepo.IsRepository(func(name string) bool { return len(d.listing(dir)[name]) > 0 }) {
			return ".git" + p[len(dir):]
		}
	}
	return path.Join(d.above, p)
}

// inRepository reports whether p is in a folder that git takes for a repository,
// or would with some of the guest's changes.
func (j *judge) inRepository(p string) bool {
	if j.host.above != "" {
		return true
	}
	if j.guestKeys == nil {
		j.guestKeys, j.repositories = map[string]bool{}, map[string]bool{}
		for known := range j.area.Entries {
			for prefix := range prefixes(filenames.Key(known)) {
				j.guestKeys[prefix] = true
			}
		}
	}
	for prefix := range prefixes(p) {
		dir := parent(prefix)
		if _, known := j.repositories[dir]; !known {
			j.repositories[dir] = gitrepo.IsRepository(func(name string) bool {
				return j.guestKeys[path.Join(filenames.Key(dir), name)] || j.host.hasName(dir, name)
			})
		}
		if j.repositories[dir] {
			return true
		}
	}
	return false
}

func (d *hostFolder) hasName(dir, key string) bool {
	info, err := d.root.Lstat(path.Clean(dir))
	return err == nil && info.IsDir() && len(d.listing(dir)[key]) > 0
}
