package policy

import (
	"context"

	"belljar/app/gate"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// Baseline is what every guest is told, whatever its grants.
func (k *Keeper) Baseline() wire.Network {
	network := wire.Network{CA: k.Authority.PEM()}
	// The edit that broke the file may have been meant to turn these off.
	if config, err := k.Settings.Current(); err == nil {
		network.BrowserDebugging, network.BrowserExtensions = settings.BrowserDebugging.In(config), settings.BrowserExtensions.In(config)
	}
	return network
}

// Refuse answers a guest that belongs to no sandbox yet, with the gate's page.
func (k *Keeper) Refuse(ctx context.Context, to wire.Dial, conn *wire.Tunnel) {
	gate.New(gate.Options{Authority: k.Authority}).Serve(ctx, to, conn)
}
