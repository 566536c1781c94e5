package main

import (
	"context"
	"log"
	"os"
	"time"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/desktop"
	"belljar/guest/files"
	"belljar/guest/folders"
	"belljar/guest/network"
	"belljar/guest/process"
	"belljar/guest/win32"
	"belljar/guest/wire"
)

// main changes nothing in Windows until a host asks, so it is harmless where there is none.
func main() {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "mailbox":
		serveMailbox(os.Args[2])
	case len(os.Args) == 2 && os.Args[1] == "hyperv":
		serveHyperV()
	default:
		log.Fatal("belljar-guest: this program runs inside a Belljar sandbox, as `belljar-guest hyperv` or `belljar-guest mailbox FOLDER`")
	}
}

func newServer(powerOff func()) (*agent.Server, error) {
	session, runner, server := desktop.Start(), process.NewRunner(), agent.NewServer()
	handleCommon(server, runner)
	session.Handle(server, runner)
	agent.Command(server, wire.OpNetwork, network.NewProxied(server.Relay, server.Dial, network.Announce()).Configure)
	agent.Query(server, wire.OpAdapters, network.Adapters)
	agent.Command(server, wire.OpConfigure, func(_ context.Context, c wire.Configure) error {
		if err := win32.SetClock(time.Unix(0, c.UnixNano)); err != nil {
			log.Printf("setting the clock: %v", err) // Windows keeps it right by itself, if more slowly.
		}
		if c.Env == nil {
			return nil
		}
		return runner.SetEnv(c.Env)
	})
	agent.Command(server, wire.OpShutdown, func(context.Context, struct{}) error {
		time.AfterFunc(100*time.Millisecond, powerOff) // The answer goes out first.
		return nil
	})
	return server, folders.Handle(server, folders.Options{Home: account.Home, AsUser: files.AsUser, Sync: func() { win32.Flush(account.Home) }})
}

func powerOff() {
	if err := win32.PowerOff(); err != nil {
		log.Printf("powering off: %v", err)
	}
}
