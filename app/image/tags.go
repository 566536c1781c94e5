package image

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"belljar/app/home"
	"belljar/assets/recipes"
)

// IsReference reports whether a name is that of an image in a registry. A plain word never is.
func IsReference(name string) bool { return strings.ContainsAny(name, ":/@") }

// IsDigest reports whether a name is a digest alone, which only the store can answer for.
func IsDigest(name string) bool { return digestPattern.MatchString(name) }

// Is reports whether name leads to the image, by a tag or by its digest.
func (i *Image) Is(name string) bool {
	return name == i.Digest || name != "" && name == i.Source || slices.Contains(i.Tags, name)
}

// editing keeps other processes from changing which images there are, and their tags.
func (s *Store) editing(ctx context.Context, edit func() error) error {
	lock, err := s.lock(ctx, filepath.Join(s.dir, "edit.lock"), (*flock.Flock).TryLockContext)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	return StoreFault(edit())
}

// enter moves a sealed image into place, unless it is there and whole, and gives it its tags.
func (s *Store) enter(ctx context.Context, img *Image) (*Image, error) {
	err := s.editing(ctx, func() error {
		if existing, err := s.Get(img.Digest); err == nil {
			if !slices.Contains(recipes.Names(), img.Name) || existing.Name == img.Name {
				return nil
			}
			own := *img // Only under a recipe's name is it found as that recipe's.
			own.dir, own.Tags = existing.dir, existing.Tags
			return own.writeManifest()
		}
		folder := s.folder(img.Digest)
		return errors.Join(home.RemoveAll(folder), home.Patiently(func() error { return os.Rename(img.dir, folder) }))
	})
	if err != nil {
		return nil, err
	}
	return s.Tag(ctx, img.Digest, img.Tags...)
}

// Tag makes names lead to an image, and to no other.
func (s *Store) Tag(ctx context.Context, digest string, names ...string) (*Image, error) {
	err := s.retag(ctx, func(img *Image) []string {
		others := slices.DeleteFunc(slices.Clone(img.Tags), func(tag string) bool { return slices.Contains(names, tag) })
		if img.Digest == digest {
			return append(slices.Clone(names), others...)
		}
		return others
	})
	if err != nil {
		return nil, err
	}
	return s.Get(digest)
}

// retag gives each whole image the tags that edit returns for it.
func (s *Store) retag(ctx context.Context, edit func(*Image) []string) error {
	return s.editing(ctx, func() error {
		images, err := s.List()
		for _, img := range images {
			if tags := edit(img); !slices.Equal(tags, img.Tags) {
				img.Tags = tags
				err = errors.Join(err, img.writeManifest())
			}
		}
		return err
	})
}
