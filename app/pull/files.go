package pull

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/flatten"
	"belljar/app/image"
	"belljar/app/settings"
)

// Stored finds a whole image in the store by what a person typed.
func Stored(store *image.Store, name string) (*image.Image, error) {
	name, err := Spell(name)
	if err != nil {
		return nil, err
	}
	entry, err := store.Lookup(name)
	if err != nil {
		return nil, err
	}
	return store.Get(entry.Digest)
}

// Export writes a stored image to a new file, which exists only once it is whole.
func Export(ctx context.Context, store *image.Store, name, path string, progress func(client.Progress)) (*image.Image, error) {
	if _, err := os.Lstat(path); err == nil {
		return nil, fault.New(fault.Exists, "%s exists already.", filepath.Base(path)).WithHint("Remove it, or choose another name.")
	}
	ctx, release := context.WithCancel(ctx)
	defer release()
	img, err := Stored(store, name)
	if err == nil {
		err = store.Hold(ctx, img)
	}
	if err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".belljar-export-")
	if err == nil {
		defer func() { _ = os.Remove(f.Name()) }()
		if err = errors.Join(img.Export(ctx, f, progress), f.Sync(), f.Close()); err == nil {
			err = os.Rename(f.Name(), path)
		}
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fault.New(fault.Unavailable, "%s could not be written: %v.", filepath.Base(path), failed.Err).WithHint("Check its folder, and that the disk has room.")
	}
	return img, err
}

// Import stores a file: an image that Belljar exported, one of `docker save`, or a
// Windows disk. Only the last needs a name. progress may be nil.
func Import(ctx context.Context, store *image.Store, config *settings.Config, name, path string, progress func(client.Progress)) (*image.Image, error) {
	progress = scaled(progress, 0, 100)
	a, err := image.OpenArchive(path, config)
	if errors.Is(err, image.ErrNotArchive) {
		if saved, _ := tarball.LoadManifest(opener(path)); len(saved) > 0 {
			return importSaved(ctx, store, config, name, path, saved, progress)
		}
		if name != "" && !slices.Contains([]string{".zst", ".tar", ".gz", ".tgz"}, strings.ToLower(filepath.Ext(path))) {
			return store.Import(ctx, name, path, progress)
		}
		why := "it is not a whole image of `belljar image export` or of `docker save`"
		if errors.Is(err, fs.ErrNotExist) {
			why = "there is no such file"
		}
		return nil, fault.New(fault.Invalid, "%s cannot be imported: %s.", filepath.Base(path), why).
			WithHint("Check its path, unpack a .gz first, and give a Windows disk a name.")
	} else if err != nil {
		return nil, err
	}
	defer a.Close()
	if name = image.CleanName(name); name != "" && name != a.Name && !a.Is(name) {
		if err := image.CheckNewName(name); err != nil {
			return nil, err
		}
		a.Name, a.Tags = name, []string{name}
	}
	return store.AddArchive(ctx, a, progress)
}

func opener(path string) tarball.Opener {
	return func() (io.ReadCloser, error) { return os.Open(path) }
}

// digestOf is that of a layer's content, or none if that cannot be read.
func digestOf(layer v1.Layer) (digest v1.Hash) {
	if content, err := layer.Uncompressed(); err == nil {
		defer content.Close()
		digest, _, _ = v1.SHA256(content)
	}
	return digest
}

func importSaved(ctx context.Context, store *image.Store, config *settings.Config, name, path string, saved tarball.Manifest, progress func(client.Progress),
) (*image.Image, error) {
	refuse := func(why string) error {
		return fault.New(fault.Invalid, "%s cannot be imported: %s.", filepath.Base(path), why).
			WithHint("Save one image for linux/%s, and give it a name.", runtime.GOARCH)
	}
	var about image.Image
	if name = image.CleanName(name); name != "" {
		if err := image.CheckNewName(name); err != nil {
			return nil, err
		}
		about.Tags = []string{name}
	} else {
		for _, tag := range saved[0].RepoTags {
			if tag, err := Spell(tag); err == nil && image.IsReference(tag) {
				about.Tags = append(about.Tags, tag)
			}
		}
	}
	img, err := tarball.Image(opener(path), nil)
	if err != nil || about.Tags == nil {
		return nil, refuse("it does not hold exactly one image with a name")
	}
	file, fileErr := img.ConfigFile()
	id, idErr := img.ConfigName()
	parts, partsErr := img.Layers()
	if errors.Join(fileErr, idErr, partsErr) != nil || file.OS != "linux" || file.Architecture != runtime.GOARCH {
		return nil, refuse("it is damaged, or for another system or processor")
	}
	var layers []flatten.Layer
	for i, part := range parts {
		if !slices.Contains(file.RootFS.DiffIDs, digestOf(part)) {
			return nil, refuse(fmt.Sprintf("its layer %d does not match its digest", i+1))
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		layers = append(layers, part.Uncompressed)
	}
	kernel, err := store.Kernel(ctx, scaled(progress, 0, 50))
	if err != nil {
		return nil, err
	}
	about.Name, about.Digest, about.Config = about.Tags[0], id.String(), configOf(file.Config)
	progress(client.Progress{Step: "Unpacking " + about.Name, Percent: 50})
	return store.AddTree(ctx, about, kernel, func(tree io.Writer) error { return flatten.Write(ctx, tree, layers, config) })
}
