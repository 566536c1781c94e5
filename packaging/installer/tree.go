package installer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

const sumsFile = "SHA256SUMS"

// tree is a folder of files as they will be installed. Names in it have slashes.
type tree string

func (t tree) path(name string) string { return filepath.Join(string(t), filepath.FromSlash(name)) }

// create gives the file and its folders their modes whatever the umask is.
func (t tree) create(name string, mode fs.FileMode, content io.Reader) error {
	path := t.path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	for dir := filepath.Dir(path); len(dir) >= len(t); dir = filepath.Dir(dir) {
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}

func (t tree) write(name string, data []byte) error {
	return t.create(name, 0o644, bytes.NewReader(data))
}

func (t tree) copy(source, name string, mode fs.FileMode) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return t.create(name, mode, file)
}

// files lists the tree's files in order, but for the exceptions.
func (t tree) files(except ...string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(string(t)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(except, name) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// seal writes the checksums of the tree's files into the folder dir.
func (t tree) seal(dir string, except ...string) error {
	names, err := t.files(except...)
	if err != nil {
		return err
	}
	return t.writeSums(dir+"/"+sumsFile, names)
}

// writeSums writes a list that `sha256sum -c` checks from the tree's root.
func (t tree) writeSums(list string, names []string) error {
	var lines []byte
	for _, name := range names {
		file, err := os.Open(t.path(name))
		if err != nil {
			return err
		}
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		lines = fmt.Appendf(lines, "%x  %s\n", sum.Sum(nil), name)
	}
	return t.write(list, lines)
}
