package image

import (
	"context"
	"io"
	"runtime"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/assets/recipes"
)

// Installer builds a recipe in a virtual machine, where there is no mmdebstrap.
type Installer interface {
	// Base returns Debian's base image, with a kernel and the modules that the recipe lists.
	Base(ctx context.Context, recipe *recipes.Recipe, progress func(client.Progress)) (*Image, error)
	// Install hands the finished tree to use, as a tar stream.
	Install(ctx context.Context, recipe *recipes.Recipe, progress func(client.Progress), use func(io.Reader) error) error
}

// ErrNoInstaller says that only the daemon's store can build the image.
var ErrNoInstaller = fault.New(fault.Unavailable, "The desktop image has to be built first.").WithHint("Run `belljar image build`.")

func (s *Store) install(ctx context.Context, recipe *recipes.Recipe, progress func(client.Progress), use func(io.Reader) error) error {
	switch {
	case hasMmdebstrap():
		return bootstrap(ctx, recipe, s.arch, progress, use)
	case s.arch != runtime.GOARCH:
		return fault.New(fault.Unsupported, "Only mmdebstrap can build an image for another processor.").
			WithHint("Build it on Linux, after `sudo apt install mmdebstrap`.")
	case s.Installer == nil:
		return ErrNoInstaller
	}
	return s.Installer.Install(ctx, recipe, progress, use)
}

// AddBase stores a tree that has its kernel in BootDir, as an image without a desktop.
func (s *Store) AddBase(ctx context.Context, about Image, tree io.Reader) (*Image, error) {
	about.OS, about.Arch, about.Headless = "linux", s.arch, true
	return s.Add(ctx, about, func(dir string) error {
		if err := convert(tree, dir); err != nil {
			return err
		}
		about.dir = dir
		return about.checkKernel()
	})
}
