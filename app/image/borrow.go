package image

import (
	"context"

	"belljar/app/client"
	"belljar/assets/recipes"
	"belljar/hypervisor"
)

// Kernel returns the image whose kernel and modules a pulled image boots with. That
// is the desktop image, unless a builder would first have to make it.
func (s *Store) Kernel(ctx context.Context, progress func(client.Progress)) (*Image, error) {
	name := string(hypervisor.Linux)
	if img, err := s.findOrImport(ctx, name, progress); img != nil || err != nil {
		return img, err
	}
	if s.Installer == nil || hasMmdebstrap() {
		return s.Ensure(ctx, name, progress)
	}
	recipe, err := recipes.Load(name)
	if err != nil {
		return nil, err
	}
	return s.Installer.Base(ctx, recipe, progress)
}
