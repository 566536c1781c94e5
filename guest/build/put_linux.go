package build

import (
	"archive/tar"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/files"
	"belljar/guest/wire"
)

func put(c *agent.Call, req wire.BuildPut) error {
	if err := c.Proceed(); err != nil {
		return err
	}
	content := files.Content(c)
	if err := inside(func() error { return unpack(tar.NewReader(content), req) }); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	return c.Answer(nil)
}

func unpack(archive *tar.Reader, req wire.BuildPut) error {
	to := account.Resolve(req.To)
	for {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		path := filepath.Join(to, h.Name)
		if h.Name == "." && h.Typeflag != tar.TypeDir && (strings.HasSuffix(req.To, "/") || isFolder(to)) {
			path = filepath.Join(to, req.Name)
		}
		if err := place(path, h, archive); err != nil {
			return err
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// place leaves a folder that is there as it is. What is new in the user's home is the user's.
func place(path string, h *tar.Header, content io.Reader) error {
	if h.Typeflag == tar.TypeDir && isFolder(path) {
		return nil
	}
	err := place(filepath.Dir(path), &tar.Header{Typeflag: tar.TypeDir, Mode: 0o755}, nil)
	if err != nil {
		return err
	}
	mode := fs.FileMode(h.Mode).Perm()
	if h.Typeflag != tar.TypeDir {
		_ = os.Remove(path) // What cannot be removed is named by the next step.
	}
	switch h.Typeflag {
	case tar.TypeDir:
		err = os.Mkdir(path, mode)
	case tar.TypeSymlink:
		err = os.Symlink(h.Linkname, path)
	default:
		err = writeFile(path, mode, content)
	}
	if err == nil && strings.HasPrefix(path+"/", account.Home+"/") {
		err = os.Lchown(path, account.UID, account.GID)
	}
	return err
}

func writeFile(path string, mode fs.FileMode, content io.Reader) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}
