package installer

import (
	"fmt"

	"belljar/app/image"
	"belljar/app/settings"
	"belljar/assets/recipes"
)

// CheckImage refuses an image that the installed programs would pass over, and so
// need the network at their first run.
func (r Release) CheckImage() error {
	recipe, err := recipes.Load("linux")
	if err != nil {
		return err
	}
	archive, err := image.OpenArchive(r.Image, new(settings.Config))
	if err != nil {
		return err
	}
	defer archive.Close()
	if archive.Name != "linux" || archive.Arch != r.Arch || archive.Recipe != recipe.Hash() {
		return fmt.Errorf("%s is not this version's desktop image for %s; make it with this version's `belljar image build` and `belljar image export linux`", r.Image, r.Arch)
	}
	return nil
}
