package image

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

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
	if err := img.seal(ctx); err != nil {
		return nil, err
	}
	if err := os.Rename(dir, s.folder(img.Digest)); err != nil {
		return nil, err
	}
	return s.Get(img.Digest)
}
