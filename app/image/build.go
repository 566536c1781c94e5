package image

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/assets/recipes"
)

// build makes an image in a side folder and moves it into place when it is
// whole. The caller holds the store's lock.
func (s *Store) build(ctx context.Context, name string, recipe *recipes.Recipe, progress func(client.Progress)) (*Image, error) {
	dir := filepath.Join(s.dir, "building")
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	err := s.install(ctx, recipe, progress, func(tree io.Reader) error { return convert(tree, dir) })
	if err != nil {
		return nil, err
	}
	progress(client.Progress{Step: "Checking the desktop image", Percent: 97})
	img := &Image{
		Version: formatVersion, Name: name, OS: "linux", Arch: s.arch,
		Recipe: recipe.Hash(), Created: time.Now().UTC().Truncate(time.Second), dir: dir,
	}
	if err := img.checkKernel(); err != nil {
		return nil, err
	}
	if err := img.seal(ctx); err != nil {
		return nil, err
	}
	return s.enter(ctx, img)
}

// Rebuild is Ensure that builds a recipe again, with today's packages. Sandboxes keep the image that they have.
func (s *Store) Rebuild(ctx context.Context, name string, progress func(client.Progress)) (*Image, error) {
	current, err := s.Find(name)
	if err != nil {
		return nil, err
	}
	if current != nil && !slices.Contains(recipes.Names(), name) {
		return current, nil // No recipe made it.
	}
	recipe, err := loadRecipe(name)
	if err != nil {
		return nil, err
	}
	again := *s
	if current != nil {
		again.after = current.Created
	}
	return again.EnsureRecipe(ctx, name, recipe, progress)
}
