package account

import (
	"path/filepath"
	"strings"
)

// The desktop user, as the image's recipe makes it.
const (
	Name       = "user"
	UID        = 1000
	GID        = 1000
	Home       = "/home/user"
	RuntimeDir = "/run/user/1000"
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
