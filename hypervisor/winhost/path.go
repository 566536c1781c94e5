package winhost

import "strings"

// LongPath spells an absolute path so that Windows takes it at any length. Go
// does that in package os, but not for other calls or other programs.
func LongPath(path string) string {
	const longest = 247 // of a folder, in the usual spelling
	switch {
	case len(path) <= longest || strings.HasPrefix(path, `\\?\`):
		return path
	case strings.HasPrefix(path, `\\`):
		return `\\?\UNC` + path[1:]
	case path[1] == ':':
		return `\\?\` + path
	}
	return path
}
