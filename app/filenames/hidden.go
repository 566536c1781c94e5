package filenames

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// alwaysHidden are the usual homes of keys and passwords.
var alwaysHidden = strings.Fields(`
	.env* .ssh .gnupg .aws .azure .kube .netrc _netrc .git-credentials .npmrc .pypirc .pgpass
	id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.keychain *.keychain-db
	**/.docker/config.json .belljar-apply-*`)

// Hider knows which paths of a folder are kept from a guest.
type Hider struct{ matcher gitignore.Matcher }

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
	return &Hider{gitignore.NewMatcher(parsed)}, nil
}

// Hides reports whether p is hidden, or lies in a folder that is.
func (h *Hider) Hides(p string, isDir bool) bool {
	parts := strings.Split(fold(p), "/")
	// A branch may be called anything.
	if i := slices.Index(parts, ".git"); i >= 0 && i+2 < len(parts) && slices.Contains([]string{"refs", "logs", "objects"}, parts[i+1]) {
		return h.matcher.Match(parts[:i+2], true)
	}
	if h.matcher.Match(parts, isDir) {
		return true
	}
	keys := strings.Split(Key(p), "/")
	return !slices.Equal(keys, parts) && h.matcher.Match(keys, isDir)
}
