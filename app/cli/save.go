package cli

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// saveAs writes to a path that the user gave, which may be a link or a device.
func saveAs(path string, content io.Reader) (int64, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return 0, err
		}
		n, err := io.Copy(device, content)
		return n, cmp.Or(err, device.Close())
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return 0, err
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return 0, err
	}
	defer root.Close()
	return saveIn(root, filepath.Base(path), content)
}

// saveIn replaces a file whole or not at all. What a guest wrote is never made
// executable, and a file that was private stays so.
func saveIn(root *os.Root, name string, content io.Reader) (int64, error) {
	mode := os.FileMode(0o666)
	if old, err := root.Lstat(name); err == nil && old.Mode().IsRegular() {
		mode &= old.Mode()
	}
	partial := ".belljar-" + rand.Text()
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return 0, &os.PathError{Op: "write", Path: filepath.Join(root.Name(), name), Err: cmp.Or(errors.Unwrap(err), err)}
	}
	n, err := io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial) // The first failure is the one to report.
	}
	return n, err
}
