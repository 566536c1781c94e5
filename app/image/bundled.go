package image

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/assets/recipes"
)

// bundle is an exported image that an installer put beside the programs.
type bundle struct {
	path string
	// manifest reads the file only once, as every create asks.
	manifest func() (*Image, error)
	// failed has the stores that could not import it, and go on with an older image.
	failed sync.Map
}

// bundles has each bundle by its path, size and time.
var bundles sync.Map

// bundled returns nil if there is none.
func (s *Store) bundled(name string) *bundle {
	if !slices.Contains(recipes.Names(), name) {
		return nil
	}
	path, _ := home.Installed("belljar-image-" + name + "-" + s.arch + ".*")
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	b, _ := bundles.LoadOrStore(fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()), &bundle{path: path, manifest: sync.OnceValues(func() (*Image, error) {
		archive, err := OpenArchive(path, new(settings.Config))
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		manifest := archive.Image // A copy does not keep the unpacker's memory.
		return &manifest, nil
	})})
	return b.(*bundle)
}

// findOrImport is Find, after importing a bundled image that is fresher than the stored one.
func (s *Store) findOrImport(ctx context.Context, name string, progress func(client.Progress)) (*Image, error) {
	stored, err := s.Find(name)
	b := s.bundled(name)
	if err != nil || b == nil {
		return stored, err
	}
	if _, failed := b.failed.Load(s.dir); failed && stored != nil {
		return stored, nil
	}
	img, err := s.importBundled(ctx, name, b, stored, progress)
	if err == nil || ctx.Err() != nil {
		return img, err
	}
	slog.Warn("the installer's image cannot be imported", "image", name, "error", err)
	if stored != nil {
		b.failed.Store(s.dir, true)
		return stored, nil
	}
	if fault.Is(err, fault.Invalid) {
		return nil, fault.New(fault.Unavailable, "The desktop that came with Belljar is damaged.").WithHint("Download Belljar, and install it again.").WithCause(err)
	}
	return nil, err
}

// importBundled returns stored, which may be nil, unless the bundle is of today's recipe and fresher.
func (s *Store) importBundled(ctx context.Context, name string, b *bundle, stored *Image, progress func(client.Progress)) (*Image, error) {
	offered, err := b.manifest()
	if err != nil {
		return nil, err
	}
	serves := func(img *Image) bool {
		return img != nil && (img.Digest == offered.Digest || !offered.Created.After(img.Created))
	}
	if serves(stored) {
		return stored, nil
	}
	recipe, err := recipes.Load(name)
	if err != nil || offered.Name != name || offered.Recipe != recipe.Hash() {
		return stored, err
	}
	turn, err := s.Claim(ctx, "bundled")
	if err != nil {
		return nil, err
	}
	defer turn.Remove()
	if img, err := s.madeFrom(name, recipe); serves(img) || err != nil {
		return img, err
	}
	archive, err := OpenArchive(b.path, new(settings.Config))
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	return s.AddArchive(ctx, archive, func(p client.Progress) {
		if progress != nil {
			progress(client.Progress{Step: "Unpacking the desktop image", Percent: p.Percent})
		}
	})
}
