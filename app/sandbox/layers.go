package sandbox

import (
	"cmp"
	"context"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/layers"
	"belljar/app/machine"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// recipe is what is built over a sandbox's image before its first boot.
type recipe struct {
	Layers  []client.Layer `json:"layers"`
	Network client.Network `json:"network"`
}

// recipeOf checks a request's layers, and is nil if there are none. Their builder gets
// the rules that the request names, but of a profile only its routes and denials, and
// never its default.
func (m *Manager) recipeOf(req client.CreateRequest, config *settings.Config) (*recipe, error) {
	if len(req.Layers) == 0 {
		return nil, nil
	}
	if req.From != "" {
		return nil, fault.New(fault.Invalid, "A copy has the image of its source, so it takes no layers.").WithHint("Leave layers or from out.")
	}
	if guest, err := m.launcher.GuestOf(req.Image); err == nil && guest != hypervisor.Linux {
		return nil, layers.ErrNotLinux
	}
	checked, err := layers.Check(req.Layers, config)
	if err != nil {
		return nil, err
	}
	profile, _ := config.Profile(keyword(cmp.Or(req.Profile, settings.DefaultProfile.In(config))))
	network := client.Network{Deny: profile.Network.Deny, Hosts: profile.Network.Hosts}
	if req.Network != nil {
		network = *req.Network
	}
	network.Default = client.NetworkDeny
	set, err := rules.Compile(network)
	if err != nil {
		return nil, err
	}
	return &recipe{checked, set.Network()}, nil
}

// withLayers has a plan build the record's layers.
func (m *Manager) withLayers(req machine.PlanRequest, rec record) machine.PlanRequest {
	if rec.Recipe != nil {
		req.Layers = func(ctx context.Context, base *image.Image, progress func(client.Progress)) (*image.Image, error) {
			order := layers.Order{Base: base, Layers: rec.Recipe.Layers, Network: rec.Recipe.Network, Runtime: rec.Runtime}
			return m.layers.Make(ctx, order, progress)
		}
	}
	return req
}

// storedImage is what the store is likely to call the record's image.
func (r record) storedImage() string {
	if r.Recipe != nil {
		return layers.Unnamed(r.Image)
	}
	return r.Image
}

// layersOf is what a standby for a sandbox like the record's must be asked for with.
func (r record) layersOf() ([]client.Layer, *client.Network) {
	if r.Recipe == nil {
		return nil, nil
	}
	return r.Recipe.Layers, &r.Recipe.Network
}
