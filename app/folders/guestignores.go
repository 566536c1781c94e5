package folders

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"belljar/app/filenames"
)

// These bound the work that a guest's ignore files can cause.
const (
	maxGuestIgnoreBytes = 64 << 10
	maxGuestPatterns    = 1000
)

// guestIgnores is what a judge has read of the .gitignore files that the guest wrote.
type guestIgnores struct {
	matcher gitignore.Matcher
	folders map[string]bool
}

// inNewIgnoredFolder folds the packages of a project that the guest began. Its
// patterns have no say over anything that the host has, over a single file, or
// over a protected folder, so they cannot hide those from a review.
func (j *judge) inNewIgnoredFolder(p string) bool {
	if j.area.isDownloads() {
		return false
	}
	if j.matcher == nil {
		j.matcher, j.folders = gitignore.NewMatcher(j.guestPatterns()), map[string]bool{}
	}
	for dir := range prefixes(parent(p)) {
		ignored, known := j.folders[dir]
		if !known {
			ignored = dir != "" && j.area.at(dir).Base.Kind == absent && filenames.ProtectedFolder(dir) == "" && j.matcher.Match(strings.Split(dir, "/"), true)
			j.folders[dir] = ignored
		}
		if ignored {
			return true
		}
	}
	return false
}

func (j *judge) guestPatterns() (patterns []gitignore.Pattern) {
	var written []string
	for p, f := range j.area.Entries {
		// Once it is applied it is the host's.
		if f.Now != nil && f.Now.Kind == kindFile && f.Now.Size <= maxGuestIgnoreBytes && path.Base(p) == ".gitignore" {
			written = append(written, p)
		}
	}
	slices.SortFunc(written, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, p := range written[:min(len(written), maxGuestPatterns)] {
		var text strings.Builder
		if j.h.blobs.copyTo(&text, j.area.at(p).guest()) == nil && len(patterns) < maxGuestPatterns {
			patterns = append(patterns, parseIgnores(text.String(), parent(p))...)
		}
	}
	return patterns[:min(len(patterns), maxGuestPatterns)]
}
