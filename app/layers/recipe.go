package layers

import (
	"cmp"
	"context"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/rules"
	"belljar/assets/recipes"
	"belljar/hypervisor"
)

// Builds reports whether a request is one for Build.
func (m *Maker) Builds(req client.BuildRequest) bool {
	return req.Layers != nil || req.Image != "" || m.images.IsLayered(image.CleanName(req.Name))
}

// Build carries out a recipe, or for a request with only a name, the built-in one.
func (m *Maker) Build(ctx context.Context, req client.BuildRequest, progress func(client.Progress)) (*image.Image, error) {
	order := Order{Name: image.CleanName(req.Name), Layers: req.Layers, Force: req.Force}
	if req.Layers == nil && req.Image == "" {
		own, _ := parse(order.Name+".toml", string(recipes.Layered(order.Name))) // Any other name has no layers.
		order.builtIn, order.Name, order.Layers, req.Image = order.Name, "", own.Layers, own.Image
	}
	set, err := rules.Compile(*cmp.Or(req.Network, new(client.Network)))
	if err := cmp.Or(err, m.checkRecipe(order, req.Image)); err != nil {
		return nil, err
	}
	order.Network = set.Network()
	if order.Base, err = m.obtain(ctx, cmp.Or(req.Image, string(hypervisor.Linux)), progress); err != nil {
		return nil, err
	}
	return m.Make(ctx, order, progress)
}

// checkRecipe comes before the base is pulled or built.
func (m *Maker) checkRecipe(order Order, base string) error {
	_, err := Check(order.Layers, m.builders.Config())
	switch {
	case len(order.Layers) == 0:
		return fault.New(fault.Invalid, "A recipe needs layers.").WithHint("Add some, or give only the name of a built-in image.")
	case err != nil || order.Name == "":
		return err
	case order.Name == image.CleanName(base):
		return fault.New(fault.Invalid, "The image %.80s cannot be its own base.", order.Name).WithHint("Give the recipe another name.")
	}
	return image.CheckNewName(order.Name)
}
