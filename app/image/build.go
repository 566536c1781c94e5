package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/moby/sys/atomicwriter"

	"belljar/app/client"
)

// build makes an image in a side folder and moves it into place when it is
// whole. The caller holds the store's lock.
func (s *Store) build(ctx context.Context, name string, progress func(client.Progress)) (*Image, error) {
	recipe, err := loadRecipe(name)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(s.dir, "building")
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	err = bootstrap(ctx, recipe, progress, func(tree io.Reader) error { return convert(tree, dir) })
	if err != nil {
		return nil, err
	}
	progress(client.Progress{Step: "Checking the desktop image", Percent: 97})
	img := &Image{
		Version: formatVersion, Name: name, OS: "linux", Arch: runtime.GOARCH,
		Recipe: recipe.Hash(), Created: time.Now().UTC().Truncate(time.Second), dir: dir,
	}
	if err := img.seal(); err != nil {
		return nil, err
	}
	if err := os.Rename(dir, s.folder(img.Digest)); err != nil {
		return nil, err
	}
	return s.Get(img.Digest)
}

// seal measures the image's files and writes its manifest.
func (i *Image) seal() error {
	entries, err := os.ReadDir(i.dir)
	if err != nil {
		return err
	}
	i.Sizes = map[string]int64{}
	digest := sha256.New()
	for _, entry := range entries {
		sum, size, err := sealFile(filepath.Join(i.dir, entry.Name()))
		if err != nil {
			return err
		}
		i.Sizes[entry.Name()] = size
		_, _ = fmt.Fprintf(digest, "%x  %s\n", sum, entry.Name())
	}
	i.Digest = fmt.Sprintf("sha256:%x", digest.Sum(nil))
	manifest, err := json.MarshalIndent(i, "", "  ")
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(filepath.Join(i.dir, manifestFile), manifest, 0o444)
}

// sealFile hashes a file, flushes it and makes it read-only.
func sealFile(path string) (sum []byte, size int64, err error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	if size, err = io.Copy(hash, f); err != nil {
		return nil, 0, err
	}
	if err := f.Sync(); err != nil {
		return nil, 0, err
	}
	return hash.Sum(nil), size, f.Chmod(0o444)
}
