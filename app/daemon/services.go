package daemon

import (
	"belljar/app/policy"
	"belljar/app/remotes"
	"belljar/app/services"
	"belljar/app/tokens"
	"belljar/app/viewerlinks"
)

// openServices makes what holds forwards and service links, and keeps guests from their ports.
func (d *daemon) openServices(keeper *policy.Keeper, store *tokens.Store) *services.Keeper {
	ways, others := services.New(services.Options{
		Config: d.settings.Latest, Log: d.log,
		IsCredential: func(secret string) bool {
			return store.Verify(secret) != nil || viewerlinks.IsSecret(secret) || remotes.IsLink(secret)
		},
	}), keeper.OwnPorts
	keeper.OwnPorts = func() []int { return append(others(), ways.Ports()...) }
	return ways
}
