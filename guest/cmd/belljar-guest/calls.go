// Command belljar-guest is the agent inside a sandbox. In a Linux guest it is
// also process 1.
package main

import (
	"belljar/guest/agent"
	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// handleCommon adds the calls that every guest serves in the same way.
func handleCommon(server *agent.Server, runner *process.Runner) {
	agent.Stream(server, wire.OpExec, runner.Exec)
	agent.Query(server, wire.OpSpawn, runner.Spawn)
	agent.Query(server, wire.OpProcess, runner.Process)
	agent.Command(server, wire.OpKill, runner.Kill)
	agent.Stream(server, wire.OpTerminal, runner.Terminal)
	agent.Command(server, wire.OpFreeze, runner.Freeze)
	server.HandleConnect(agent.DialLocal)
	agent.Stream(server, wire.OpRead, files.Read)
	agent.Stream(server, wire.OpWrite, files.Write)
	agent.Query(server, wire.OpStat, files.Stat)
	agent.Command(server, wire.OpRemove, files.Remove)
	agent.Query(server, wire.OpList, files.List)
}
