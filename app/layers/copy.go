package layers

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"belljar/app/fault"
	"belljar/app/filenames"
	"belljar/app/settings"
)

const (
	// A file is read for every create, unless it is this large and has been left alone this long.
	rememberBytes = 64 << 10
	rememberAge   = 2 * time.Second
	remembered    = 4096
)

// source is what a copy layer takes from the host.
type source struct {
	// name is set for a file, which keeps it if it is copied into a folder.
	name    string
	entries []entry
	// leftOut names what may hold keys.
	leftOut []string
}

type entry struct {
	tar.Header
	path string
	sum  [sha256.Size]byte
}

// digest stands for names, content and whether a file is a program, but not for times or owners.
func (s *source) digest() string {
	all := sha256.New()
	_, _ = fmt.Fprintf(all, "%q\n", s.name)
	for _, e := range s.entries {
		_, _ = fmt.Fprintf(all, "%c %q %q %o %x\n", e.Typeflag, e.Name, e.Linkname, e.Mode, e.sum)
	}
	return fmt.Sprintf("%x", all.Sum(nil))
}

// surveyor reads what is to be copied.
type surveyor struct {
	// home is Belljar's own, which is never copied.
	home string
	sums *lru.Cache[string, knownSum]
}

type knownSum struct {
	info fs.FileInfo
	sum  [sha256.Size]byte
}

func newSurveyor(home string) *surveyor {
	sums, _ := lru.New[string, knownSum](remembered) // Only a size below 1 fails.
	return &surveyor{home, sums}
}

// survey follows from if it is a link, but no link inside it.
func (v *surveyor) survey(ctx context.Context, from string, config *settings.Config) (*source, error) {
	top, err := filepath.EvalSymlinks(from)
	if err != nil {
		return nil, unreadable(from, err)
	}
	own, _ := os.Stat(v.home)
	if within(top, own) || filenames.KeyFolder(filepath.ToSlash(top)) != "" {
		return nil, fault.New(fault.Invalid, "%q cannot be copied, as it lies in a folder that holds keys.", filepath.Base(from)).
			WithHint("Copy what the sandbox may see to another folder, or give it a secret with `belljar secret set`.")
	}
	hider, _ := filenames.NewHider(nil) // Only a bad pattern fails.
	s, bytes := &source{}, int64(0)
	err = filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return unreadable(path, err)
		}
		name, _ := filepath.Rel(top, path)
		if name = filepath.ToSlash(name); path != top && (hider.Hides(name, info.IsDir()) || os.SameFile(info, own)) {
			if s.leftOut = append(s.leftOut, name); info.IsDir() {
				return filepath.SkipDir
			}
			return nil
		}
		if path == top && !info.IsDir() {
			s.name = filepath.Base(from)
		}
		e, err := describe(path, name, info)
		s.entries, bytes = append(s.entries, e), bytes+e.Size
		return errors.Join(err, checkSize(config, len(s.entries), bytes), ctx.Err())
	})
	for i := 0; err == nil && i < len(s.entries); i++ {
		if e := &s.entries[i]; e.Typeflag == tar.TypeReg {
			err = errors.Join(v.hash(e), ctx.Err())
		}
	}
	return s, err
}

func within(path string, folder fs.FileInfo) bool {
	for last := ""; path != last; last, path = path, filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, folder) {
			return true
		}
	}
	return false
}

func checkSize(config *settings.Config, files int, bytes int64) error {
	if bytes > int64(settings.LayerMB.In(config))<<20 {
		return settings.LayerMB.Exceeded(config, "Its size in MiB")
	}
	return settings.LayerFiles.Check(config, "The number of its files", files)
}

// describe makes every file readable, as the sandbox's user is not its owner.
func describe(path, name string, info fs.FileInfo) (e entry, err error) {
	e = entry{path: path, Header: tar.Header{Name: name, Mode: 0o755}}
	switch info.Mode().Type() {
	case fs.ModeDir:
		e.Typeflag = tar.TypeDir
	case fs.ModeSymlink:
		target, err := os.Readlink(path)
		e.Typeflag, e.Linkname = tar.TypeSymlink, filepath.ToSlash(target)
		return e, unreadable(path, err)
	case 0:
		if e.Typeflag, e.Size = tar.TypeReg, info.Size(); !Executable(info) {
			e.Mode = 0o644
		}
	default:
		err = fault.New(fault.Invalid, "%q is a device, pipe or socket, and cannot be copied.", filepath.Base(path)).WithHint("Move it out of the way.")
	}
	return e, err
}

// Executable reports whether a file of the host is to be a program in a guest. Windows cannot tell.
func Executable(info fs.FileInfo) bool { return runtime.GOOS == "windows" || info.Mode()&0o100 != 0 }

func (v *surveyor) hash(e *entry) error {
	info, err := os.Stat(e.path)
	if err != nil {
		return unreadable(e.path, err)
	}
	if known, ok := v.sums.Get(e.path); ok && os.SameFile(known.info, info) && known.info.Size() == e.Size && known.info.ModTime().Equal(info.ModTime()) {
		e.sum = known.sum
		return nil
	}
	settled := time.Since(info.ModTime()) > rememberAge
	if e.sum, err = e.copyTo(io.Discard); err == nil && settled && e.Size >= rememberBytes {
		v.sums.Add(e.path, knownSum{info, e.sum})
	}
	return err
}

func (e *entry) copyTo(w io.Writer) (sum [sha256.Size]byte, err error) {
	f, err := os.Open(e.path)
	if err != nil {
		return sum, unreadable(e.path, err)
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(w, hash), io.LimitReader(f, e.Size))
	return [sha256.Size]byte(hash.Sum(nil)), unreadable(e.path, err)
}

// pack writes the source as a tar stream. It fails for content that the digest does not stand for.
func (v *surveyor) pack(s *source, w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, e := range s.entries {
		if err := archive.WriteHeader(&e.Header); err != nil {
			return err
		}
		if e.Typeflag != tar.TypeReg {
			continue
		}
		if sum, err := e.copyTo(archive); err != nil {
			return err
		} else if sum != e.sum {
			v.sums.Remove(e.path)
			return fault.New(fault.Conflict, "%q changed while it was being copied.", filepath.Base(e.path)).WithHint("Try again.")
		}
	}
	return archive.Close()
}

// unreadable leaves the host's path to the log, and any error that is not a file's as it is.
func unreadable(path string, err error) error {
	failure, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	return fault.New(fault.Invalid, "%q cannot be read: %v.", filepath.Base(path), failure.Err).
		WithHint("Give the path of a file or folder that exists on this computer.").WithCause(err)
}

// sourceFiles returns the start of each file that would tell a package manager of its sources.
func (s *source) sourceFiles(to string) map[string][]byte {
	files := map[string][]byte{}
	for _, e := range s.entries {
		listed := isSourceFile(path.Join(to, e.Name)) || isSourceFile(path.Join(to, s.name))
		if content := new(bytes.Buffer); listed && e.Typeflag == tar.TypeReg && e.Size <= rememberBytes {
			_, _ = e.copyTo(content) // The copy itself reports a failure.
			files[e.Name] = content.Bytes()
		}
	}
	return files
}
