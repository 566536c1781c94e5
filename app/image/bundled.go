package image

import (
	"context"
	"slices"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/assets/recipes"
)

// importBundled stores the exported image that an installer put beside the
// programs. It returns nil if there is none, or none of today's recipe.
func (s *Store) importBundled(ctx context.Context, name string, recipe *recipes.Recipe, progress func(client.Progress)) (*Image, error) {
	path, _ := home.Installed("belljar-image-" + name + "-" + s.arch + ".*")
	if path == "" {
		return nil, nil
	}
	turn, err := s.Claim(ctx, "bundled")
	if err != nil {
		return nil, err
	}
	defer turn.Remove()
	if img, err := s.madeFrom(name, recipe); img != nil || err != nil {
		return img, err
	}
	archive, err := OpenArchive(path, new(settings.Config))
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	if archive.Name != name || archive.Recipe != recipe.Hash() {
		return nil, nil
	}
	return s.AddArchive(ctx, archive, func(p client.Progress) {
		if progress != nil {
			progress(client.Progress{Step: "Unpacking the desktop image", Percent: p.Percent})
		}
	})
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
