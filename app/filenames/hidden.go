package filenames

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// keyFolders are there to hold keys and passwords.
const keyFolders = ".ssh .gnupg .aws .azure .kube"

// alwaysHidden are the usual homes of keys and passwords.
var alwaysHidden = strings.Fields(keyFolders + `
	.env* *.env *.env.local .netrc _netrc .git-credentials .npmrc .pypirc .pgpass
	id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keychain *.keychain-db
	**/.docker/config.json .belljar-apply-*`)

// These are what people and editors add to the name of a copy.
var (
	backupWords  = strings.Fields("bak backup old orig save")
	backupEnding = regexp.MustCompile(`(~|[._-](` + strings.Join(backupWords, "|") + `)[0-9]*)+$`)
)

// KeyFolder returns the part of dir that names a folder of keys, such as .ssh, or "".
func KeyFolder(dir string) string {
	for part := range strings.SplitSeq(dir, "/") {
		if slices.Contains(strings.Fields(keyFolders), backupEnding.ReplaceAllString(Key(part), "")) {
			return part
		}
	}
	return ""
}

// Hider knows which paths of a folder are kept from a guest.
type Hider struct{ patterns []gitignore.Pattern }

// NewHider adds patterns, written as in .gitignore, to those that always apply.
// Case does not matter, and "\" is "/".
func NewHider(patterns []string) (*Hider, error) {
	var parsed []gitignore.Pattern
	for _, typed := range slices.Concat(alwaysHidden, patterns) {
		pattern := fold(strings.ReplaceAll(strings.TrimSpace(typed), `\`, "/"))
		if rest, ok := strings.CutPrefix(pattern, "./"); ok {
			pattern = "/" + rest
		}
		if _, err := path.Match(pattern, ""); err != nil || strings.Trim(pattern, "!/") == "" {
			return nil, fmt.Errorf("%.100q is not a pattern.", typed)
		}
		parsed = append(parsed, gitignore.ParsePattern(pattern, nil))
	}
	return &Hider{parsed}, nil
}

// Hides reports whether p is hidden, or lies in a folder that is.
func (h *Hider) Hides(p string, isDir bool) bool {
	parts := strings.Split(fold(p), "/")
	// A branch may be called anything.
	if i := slices.Index(parts, ".git"); i >= 0 && i+2 < len(parts) && slices.Contains([]string{"refs", "logs", "objects"}, parts[i+1]) {
		return h.match(parts[:i+2], true)
	}
	if h.match(parts, isDir) {
		return true
	}
	keys := strings.Split(Key(p), "/")
	return !slices.Equal(keys, parts) && h.match(keys, isDir)
}

// match lets the last pattern that applies decide. One that hides a name hides its backups too.
func (h *Hider) match(parts []string, isDir bool) bool {
	originals := slices.Clone(parts)
	for i, part := range parts {
		if strings.HasSuffix(part, "~") || slices.ContainsFunc(backupWords, func(word string) bool { return strings.Contains(part, word) }) {
			originals[i] = backupEnding.ReplaceAllString(part, "")
		}
	}
	isBackup := !slices.Equal(originals, parts)
	for _, pattern := range slices.Backward(h.patterns) {
		if result := pattern.Match(parts, isDir); result != gitignore.NoMatch {
			return result == gitignore.Exclude
		}
		if isBackup && pattern.Match(originals, isDir) == gitignore.Exclude {
			return true
		}
	}
	return false
}
