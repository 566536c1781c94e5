// Package gitrepo brings a guest's commits into a repository of the host, and
// keeps that repository's credentials from the guest. It never runs git, and
// opens no repository that a guest wrote: commits arrive as plain objects, which
// it hashes and checks itself.
package gitrepo

import (
	"path"
	"strings"
)

// Inside returns the part of p below a .git folder, if it is in one.
func Inside(p string) (rest string, ok bool) {
	_, rest, ok = strings.Cut("/"+p, "/.git/")
	return rest, ok
}

// Owner returns the .git folder that p is Inside.
func Owner(p string) string {
	rest, _ := Inside(p)
	return strings.TrimSuffix(p, "/"+rest)
}

func isBookkeeping(rest string) bool {
	first, _, _ := strings.Cut(rest, "/")
	return first == "refs" || first == "logs"
}

func isConfig(rest string) bool {
	name := path.Base(rest)
	return (name == "config" || name == "config.worktree") && !isBookkeeping(rest)
}

// Internal reports whether p is git's own record-keeping, which is never a
// change to review. Hooks and settings are not.
func Internal(p string) bool {
	rest, ok := Inside(p)
	if !ok || isBookkeeping(rest) {
		return ok
	}
	rest = "/" + strings.ToLower(rest)
	hook := strings.Contains(rest, "/hooks/") && !strings.HasSuffix(rest, ".sample")
	return !hook && !isConfig(rest) && rest != "/hooks" && rest != "/commondir" &&
		!strings.HasSuffix(rest, "/info/attributes") && !strings.HasSuffix(rest, "/info/alternates")
}

// NamesCommits reports whether p says where a branch, or HEAD, stands.
func NamesCommits(p string) bool {
	rest, _ := Inside(p)
	return rest == "HEAD" || rest == "packed-refs" || strings.HasPrefix(rest, "refs/heads/")
}

// IsRepository reports whether git would take a folder for a repository, whatever
// it is called. has is asked for names in lower case.
func IsRepository(has func(name string) bool) bool {
	return has("head") && (has("objects") && has("refs") || has("commondir"))
}
