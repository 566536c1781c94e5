//go:build unix

package account

import (
	"path/filepath"
	"strings"
)

// Resolve makes a path absolute. "~" and relative paths start at Home.
func Resolve(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = "." + path[1:]
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(Home, path)
}
