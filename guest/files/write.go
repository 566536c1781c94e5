package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// Write serves wire.OpWrite. The file is replaced whole or not at all.
func Write(c *agent.Call, req wire.Path) error {
	err := attempt("write", req.Path, func(path string) error {
		path, mode, err := prepare(path)
		if err != nil {
			return err
		}
		f, err := os.CreateTemp(filepath.Dir(path), ".belljar-upload-")
		if err != nil {
			return err
		}
		if err := errors.Join(fill(c, f, mode), f.Close()); err != nil {
			return errors.Join(err, os.Remove(f.Name()))
		}
		if err := os.Rename(f.Name(), path); err != nil {
			return errors.Join(err, os.Remove(f.Name()))
		}
		return syncFolder(filepath.Dir(path))
	})
	if err != nil {
		return err
	}
	return c.Answer(nil)
}

// prepare returns the file that a write to path must replace, and its mode.
func prepare(path string) (string, fs.FileMode, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return path, 0o644, os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = requireRegular(path, info)
	}
	if err == nil {
		err = checkWritable(path)
	}
	if err != nil {
		return "", 0, err
	}
	path, err = filepath.EvalSymlinks(path)
	return path, info.Mode().Perm(), err
}

func fill(c *agent.Call, f *os.File, mode fs.FileMode) error {
	if err := errors.Join(f.Chmod(mode), c.Proceed()); err != nil {
		return err
	}
	in := &frames{in: c}
	err := transfer(func(block []byte) error {
		for direct := false; !in.ended; {
			n, err := io.ReadFull(in, block)
			if err != nil && !in.ended {
				return err
			}
			if full := n == len(block); full != direct {
				direct = full
				setDirect(f, direct)
			}
			if _, err := f.Write(block[:n]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return f.Sync()
}

// frames reads the content of data frames. Only ended tells a complete file
// from one that was cut off.
type frames struct {
	in    io.Reader
	left  int
	ended bool
}

func (f *frames) Read(p []byte) (int, error) {
	for f.left == 0 {
		kind, n, err := wire.ReadHeader(f.in, wire.MaxChunk)
		if err != nil {
			return 0, err
		}
		if f.ended = kind == wire.FrameEnd; f.ended {
			return 0, io.EOF
		}
		f.left = n
	}
	n, err := f.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, err
}
