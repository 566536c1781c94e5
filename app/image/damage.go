package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"belljar/app/home"
	"belljar/hypervisor"
)

// damagedFile marks an image that Verify found altered.
const damagedFile = "damaged"

// reread has, for a folder with the times of its files, the result of reading them.
var reread sync.Map

// check says what is wrong with the image's files, in words that name no path. It
// reads them only if one was written after the manifest.
func (i *Image) check() error {
	names := []string{rootFile, kernelFile, modulesFile}
	if i.IsImported() {
		names = nil
	} else if i.Mac != nil {
		names = bundleFiles
	}
	manifest, err := os.Stat(filepath.Join(i.dir, manifestFile))
	if err != nil {
		return errors.New("its manifest is missing")
	}
	sealed := manifest.ModTime()
	if i.Checksum == "" {
		sealed = sealed.Add(time.Minute) // Such a store was moved by copying its folders.
	}
	var touched string
	for _, name := range slices.Concat(names, i.files()) {
		info, err := os.Stat(filepath.Join(i.dir, name))
		switch {
		case err != nil:
			return fmt.Errorf("%s is missing", name)
		case info.Size() != i.Sizes[name]:
			return fmt.Errorf("%s has the wrong size", name)
		case info.ModTime().After(sealed):
			touched += fmt.Sprint(name, info.ModTime().UnixNano())
		}
	}
	if _, err := os.Stat(filepath.Join(i.dir, damagedFile)); err == nil {
		return errAltered
	}
	if touched == "" || i.OS != string(hypervisor.Linux) { // The others take minutes to read.
		return nil
	}
	result, _ := reread.LoadOrStore(i.dir+touched, sync.OnceValue(func() error { return i.compare(context.Background()) }))
	return result.(func() error)()
}

func (i *Image) files() []string { return slices.Sorted(maps.Keys(i.Sizes)) }

func (i *Image) compare(ctx context.Context) error {
	sum, _, err := measure(ctx, i.dir, i.files())
	if err != nil || sum != i.Sum() {
		return errAltered
	}
	return nil
}

// Verify reads every image through, so that damage which left no other trace is noticed from now on.
func (s *Store) Verify(ctx context.Context) error {
	entries, err := s.Inventory()
	for _, e := range entries {
		altered, mark := e.compare(ctx), filepath.Join(e.dir, damagedFile)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case altered != nil:
			err = errors.Join(err, home.WriteFile(mark, nil))
		default:
			if removeErr := os.Remove(mark); !errors.Is(removeErr, fs.ErrNotExist) {
				err = errors.Join(err, removeErr)
			}
		}
	}
	return StoreFault(err)
}

// Damaged is the error for a name that leads only to a damaged image, and otherwise nil.
func (s *Store) Damaged(name string) error {
	entries, _ := s.Inventory() // A store that cannot be read has none.
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Damage != "" && (e.Is(name) || e.Name == name) })
	if i < 0 || slices.Contains(Names(), name) {
		return nil
	}
	_, err := s.Get(entries[i].Digest)
	return err
}
