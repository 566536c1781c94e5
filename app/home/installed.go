package home

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Installed finds a file that came with this program: beside it, under its prefix, or in its Mac bundle.
// The name may be a pattern.
func Installed(name string) (path string, err error) {
	self, err := os.Executable()
	if err == nil && runtime.GOOS == "darwin" { // There it is the path that was run, which may be a link.
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", err
	}
	for _, dir := range []string{".", "../lib/belljar", "../Resources"} {
		dir = filepath.Join(filepath.Dir(self), dir)
		if found, _ := fs.Glob(os.DirFS(dir), name); len(found) > 0 {
			return filepath.Join(dir, found[0]), nil
		}
	}
	return "", fmt.Errorf("%s is not beside %s: %w", name, self, fs.ErrNotExist)
}
