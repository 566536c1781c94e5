package filenames

import (
	"bytes"
	"regexp"
)

// KeySearch is how much of a file's start HoldsKey should be given.
const KeySearch = 1 << 20

var (
	keyFile = regexp.MustCompile(`^(\x{feff}|\s)*(-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-|\{\s*"type":\s*"service_account")`)
	// keyBody is what follows the words of a PEM header if a key does: fields such
	// as DEK-Info, then a line of base64. It may be indented, or in a JSON string.
	keyBody = regexp.MustCompile(`^( BLOCK)?-----(\s|\\[rn])*([A-Za-z-]+: [^\r\n\\]*(\s|\\[rn])+)*([A-Za-z0-9+/]|\\/){60}`)
)

// HoldsKey reports whether a file is, or has in it, a private key. A key's header
// with no key after it is only a mention.
func HoldsKey(content []byte) bool {
	const near = 1024
	for found := keyFile.Match(content[:min(len(content), near)]); !found; {
		var more bool
		if _, content, more = bytes.Cut(content, []byte("PRIVATE KEY")); !more {
			return false
		}
		found = keyBody.Match(content[:min(len(content), near)])
	}
	return true
}
