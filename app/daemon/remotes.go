package daemon

import (
	"net"

	"belljar/app/api"
	"belljar/app/policy"
	"belljar/app/remotes"
)

// newListener makes the listener for other machines, whose port no guest may reach.
func (d *daemon) newListener(keeper *policy.Keeper) *remotes.Listener {
	listener, others := &remotes.Listener{Home: d.home, Settings: d.settings}, keeper.OwnPorts
	keeper.OwnPorts = func() []int { return append(others(), listener.Port()) }
	return listener
}

// listenForRemotes serves the API to other machines too, if the settings say so. Close server.Listener.
func (d *daemon) listenForRemotes(server *api.Server) {
	server.Listener.Serve = func(listener net.Listener) func() {
		_, stop := d.serve(server, listener)
		return stop
	}
	server.Listener.Start()
	if state := server.Listener.State(); state.Problem != "" {
		d.log.Warn("not listening for other machines", "problem", state.Problem)
	}
}
