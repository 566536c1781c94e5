package image

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"belljar/app/fault"
	"belljar/hypervisor"
)

// Config is how an image asks to be run.
type Config struct {
	Entrypoint []string          `json:"entrypoint,omitempty"`
	Command    []string          `json:"command,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	WorkingDir string            `json:"working_dir,omitempty"`
	// User is a name or a number, with or without ":group". Root is never taken from it.
	User string `json:"user,omitempty"`
}

// AddTree stores a tar stream of a root file system that is not one of Belljar's
// own, as an image without a desktop. It shares the kernel of the image kernel.
// about is as for Add.
func (s *Store) AddTree(ctx context.Context, about Image, kernel *Image, write func(tree io.Writer) error) (*Image, error) {
	about.OS, about.Arch, about.Headless = string(hypervisor.Linux), kernel.Arch, true
	return s.Add(ctx, about, func(dir string) error {
		if err := kernel.LinkInto(dir, kernelFile, elfFile, modulesFile); err != nil {
			return err
		}
		r, w := io.Pipe()
		written := make(chan error, 1)
		go func() {
			err := write(w)
			written <- err
			w.CloseWithError(err)
		}()
		err := writeRoot(r, dir, nil)
		r.CloseWithError(err)
		if writeErr := <-written; writeErr != nil {
			err = writeErr
		}
		if _, ours := errors.AsType[*fs.PathError](err); ours || err == nil || fault.From(err).Code != fault.Internal {
			return err
		}
		return fault.New(fault.Invalid, "The image's files cannot be put on a disk: %.300q.", err).WithHint("Tell whoever published it.")
	})
}

// Add stores the files that fill puts into an empty folder, with about as their
// manifest. Its digest is that of the files, unless about has one from a registry.
// A Checksum in about must match the files. Nothing stays after a failure.
func (s *Store) Add(ctx context.Context, about Image, fill func(dir string) error) (*Image, error) {
	work, err := s.Claim(ctx, "")
	if err != nil {
		return nil, err
	}
	defer work.Remove()
	img := &about
	img.Version, img.dir = formatVersion, filepath.Join(work.Dir, "image")
	if img.Created.IsZero() {
		img.Created = time.Now().UTC()
	}
	if err = os.Mkdir(img.dir, 0o755); err == nil {
		err = fill(img.dir)
	}
	if err == nil {
		err = img.seal(ctx)
	}
	if err != nil {
		return nil, StoreFault(err)
	}
	return s.enter(ctx, img)
}

// LinkInto puts those of the named files that the image has into dir, or all its
// files if none is named. They take no more room.
func (i *Image) LinkInto(dir string, names ...string) error {
	for name := range i.Sizes {
		if len(names) > 0 && !slices.Contains(names, name) {
			continue
		}
		if err := os.Link(filepath.Join(i.dir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
