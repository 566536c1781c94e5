package macimage

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"

	"belljar/app/image"
)

// origin is a folder with macOS as it was installed or pulled, or with the start
// of that. Set-up works on clones, so a failure never costs the download.
type origin string

func (o origin) bundle() string { return filepath.Join(string(o), "bundle") }

// partial is where the bundle is until it is whole.
func (o origin) partial() string { return filepath.Join(string(o), "partial") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// fromOrigin makes an image of the origin that key names. fill writes the partial
// bundle, unless an earlier set-up has finished it. Only one origin is kept.
func (j *job) fromOrigin(ctx context.Context, key, source string, fill func(origin) error) (*image.Image, error) {
	return j.inWorkshop(ctx, func() (*image.Image, error) {
		sum := sha256.Sum256([]byte(key))
		origins := filepath.Join(j.shop.Dir, "origin")
		o := origin(filepath.Join(origins, hex.EncodeToString(sum[:16])))
		if err := o.complete(fill); err != nil {
			return nil, err
		}
		if err := j.launcher.CopyDisk(ctx, j.runtime, o.bundle(), j.editor.Bundle()); err != nil {
			return nil, err
		}
		img, err := j.setUp(ctx, source)
		if err == nil || errors.Is(err, errTooOld) {
			_ = os.RemoveAll(origins) // The next set-up tries again.
		}
		return img, err
	})
}

func (o origin) complete(fill func(origin) error) error {
	if exists(o.bundle()) {
		return nil
	}
	if !exists(string(o)) {
		if err := os.RemoveAll(filepath.Dir(string(o))); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(o.partial(), 0o700); err != nil {
		return err
	}
	if err := fill(o); err != nil {
		return err
	}
	return os.Rename(o.partial(), o.bundle())
}
