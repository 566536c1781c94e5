package account

import (
	"os"
	"path/filepath"
	"strings"
)

// Home is the profile of the user who logged on, and whom the agent runs as.
var Home = os.Getenv("USERPROFILE")

// Resolve makes a path absolute. "~" and relative paths start at Home, and "/" is
// the top of its drive. Either slash will do, and one may come before a drive.
func Resolve(path string) string {
	path = filepath.FromSlash(path)
	if len(path) >= 3 && path[0] == '\\' && path[2] == ':' {
		path = path[1:]
	}
	switch volume := filepath.VolumeName(path); {
	case path == "~" || strings.HasPrefix(path, `~\`):
		return filepath.Join(Home, path[1:])
	case volume != "":
		return filepath.Join(volume+`\`, path[len(volume):])
	case strings.HasPrefix(path, `\`):
		return filepath.Join(filepath.VolumeName(Home)+`\`, path)
	}
	return filepath.Join(Home, path)
}
