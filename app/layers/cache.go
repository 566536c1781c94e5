package layers

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"belljar/app/home"
	"belljar/app/image"
)

// cacheVersion is part of every key, and changes with what a layer does.
const cacheVersion = 1

// How an image holds the layers that a key stands for.
const (
	whole = ".image"
	part  = ".part"
)

// cache leads from keys to the images that this computer built. It is apart from
// their manifests, so that an image from elsewhere cannot claim a key.
type cache struct{ images *image.Store }

type cacheEntry struct {
	Version int    `json:"version"`
	Digest  string `json:"digest"`
}

func (c cache) dir() string { return filepath.Join(c.images.Dir(), "layers") }

// find returns nil unless the image is there and whole.
func (c cache) find(how, key string) *image.Image {
	var entry cacheEntry
	if home.ReadJSON(filepath.Join(c.dir(), key+how), cacheVersion, &entry) != nil {
		return nil
	}
	img, _ := c.images.Get(entry.Digest)
	return img
}

// remember also forgets the images that are gone.
func (c cache) remember(img *image.Image, key string, layers []planned) error {
	if err := os.MkdirAll(c.dir(), 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(c.dir())
	for _, entry := range entries {
		if how := filepath.Ext(entry.Name()); (how == whole || how == part) && c.find(how, strings.TrimSuffix(entry.Name(), how)) == nil {
			_ = os.Remove(filepath.Join(c.dir(), entry.Name()))
		}
	}
	write := func(how, key string) error {
		return home.WriteJSON(filepath.Join(c.dir(), key+how), cacheEntry{cacheVersion, img.Digest})
	}
	err := write(whole, key)
	for _, layer := range layers {
		err = errors.Join(err, write(part, layer.key))
	}
	return err
}
