package daemon

import (
	"context"

	"belljar/app/bootstrap"
	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/image"
	"belljar/app/layers"
	"belljar/app/machine"
	"belljar/app/policy"
	"belljar/app/pull"
)

// openLayers makes what builds layers, and has the store use it for the built-in images that have some.
func (d *daemon) openLayers(puller *pull.Puller, launcher *machine.Launcher, keeper *policy.Keeper) *layers.Maker {
	builders := &builder.Host{
		Launcher: launcher, Dir: d.home.Sandboxes(), Authority: keeper.Authority, Config: d.settings.Latest, Log: d.log,
		OwnPorts: func() []int { return keeper.OwnPorts() }, // Other listeners add to it later.
	}
	builders.Sweep()
	puller.Images.Installer = &bootstrap.Installer{Puller: puller, Builders: builders}
	maker := layers.New(puller.Images, func(ctx context.Context, name string, progress func(client.Progress)) (*image.Image, error) {
		name, err := pull.Resolve(d.settings.Latest(), name)
		if err != nil {
			return nil, err
		}
		return puller.Obtain(ctx, name, nil, progress)
	}, builders, d.home.Dir())
	puller.Images.BuildLayered = func(ctx context.Context, name string, progress func(client.Progress)) (*image.Image, error) {
		return maker.Build(ctx, client.BuildRequest{Name: name}, progress)
	}
	return maker
}
