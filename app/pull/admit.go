package pull

import (
	"context"

	"belljar/app/image"
	"belljar/app/registry"
	"belljar/app/tokens"
)

// Admit returns the one spelling of an image's name, if the caller may use that
// image. It looks nothing up beyond this computer.
func (p *Puller) Admit(_ context.Context, caller *tokens.Caller, name string) (string, error) {
	if !image.IsReference(name) {
		return image.CleanName(name), nil
	}
	ref, err := registry.Parse(name)
	if err != nil {
		return "", err
	}
	if !caller.Owner {
		return "", tokens.OwnerOnly("this image")
	}
	return registry.Short(ref), nil
}
