package main

import (
	"belljar/guest/agent"
	"belljar/guest/boot"
	"belljar/guest/build"
	"belljar/guest/network"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// serveBuilder serves a machine that makes layers, and has no desktop.
func serveBuilder(platform boot.Platform, config wire.Boot, runner *process.Runner) error {
	server := agent.NewServer()
	handleSystem(server, runner)
	build.Handle(server, runner, platform.Disk, config.Layers)
	agent.Command(server, wire.OpNetwork, network.Start(server.Relay).Configure)

	failed := make(chan error)
	go func() { failed <- server.Serve(platform.Accept, config.Secret) }()
	return <-failed
}
