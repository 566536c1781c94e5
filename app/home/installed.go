package home

import (
	"os"
	"path/filepath"
	"runtime"
)

// Installed finds a file that came with this program: beside it, under its prefix, or in its Mac bundle.
func Installed(name string) (path string, err error) {
	self, err := os.Executable()
	if err == nil && runtime.GOOS == "darwin" { // There it is the path that was run, which may be a link.
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	for _, dir := range []string{".", "../lib/belljar", "../Resources"} {
		path = filepath.Join(filepath.Dir(self), dir, name)
		if _, err = os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", err
}
