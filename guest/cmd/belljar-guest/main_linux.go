package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/boot"
	"belljar/guest/desktop"
	"belljar/guest/files"
	"belljar/guest/folders"
	"belljar/guest/foreign"
	"belljar/guest/network"
	"belljar/guest/process"
	"belljar/guest/protect"
	"belljar/guest/sidecar"
	"belljar/guest/sound"
	"belljar/guest/wire"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("belljar-guest: ")
	// Process 1 of a container has no boot file, and must mount nothing.
	if _, err := os.Stat("/" + wire.BootFile); os.Getpid() == 1 && err == nil {
		boot.Run()
	}
	if len(os.Args) == 2 && os.Args[1] == sidecar.Argument && os.Getpid() == 1 {
		sidecar.Init()
	}
	if len(os.Args) != 2 || os.Getppid() != 1 {
		log.Fatal("this program runs inside a Belljar sandbox, which starts it")
	}
	// The agent mostly passes small messages on. With a second processor, waking it
	// for each one costs more than the work does.
	runtime.GOMAXPROCS(1)
	log.Fatal(serve(os.Args[1]))
}

// Keep the main goroutine on the main thread, so that files.AsUser never gets
// that one: /proc shows the whole process as its main thread's user.
func init() { runtime.LockOSThread() }

func serve(platformName string) error {
	var config wire.Boot
	platform, err := boot.AgentPlatform(platformName)
	if err := errors.Join(err, json.NewDecoder(os.Stdin).Decode(&config), os.Stdin.Close()); err != nil {
		return err
	}
	if config.Image.Headless {
		if config.Image, err = foreign.Adopt(config.Image); err != nil {
			log.Printf("fitting the image: %v", err) // Whatever needs the missing part says so.
		}
	}
	process.UseImage(config.Image)
	runner, err := process.NewRunner()
	if err != nil {
		return err
	}
	if config.Builder {
		return serveBuilder(platform, config, runner)
	}
	if err := protect.Home(); err != nil {
		return err
	}
	refusals := protect.Watch()

	server := agent.NewServer()
	handleCommon(server, runner)
	if config.Image.Headless {
		desktop.HandleNone(server)
	} else {
		session := desktop.Start(config.Width, config.Height)
		session.Handle(server, runner)
		session.HandleElements(server)
		session.HandleSize(server)
		sound.Handle(server)
	}
	handleSystem(server, runner)
	server.HandleCopies(unix.Sync, boot.Reseed)
	agent.Stream(server, wire.OpOverlay, files.Overlay)
	agent.Command(server, wire.OpScrub, process.Scrub)
	sidecars := &sidecar.Set{Disk: platform.Disk, Runner: runner, Gate: server.Relay}
	gate := network.Start(sidecars.Relay)
	sidecars.Trust = gate.Trust
	agent.Command(server, wire.OpSidecar, sidecars.Start)
	server.HandleConnect(sidecars.Dial)
	agent.Command(server, wire.OpNetwork, gate.Configure)
	agent.Query(server, wire.OpKnownNetwork, gate.Reuse)
	agent.Query(server, wire.OpProtectWait, refusals.Wait)
	if err := folders.Handle(server, folders.Options{Home: account.Home, AsUser: files.AsUser, GID: account.GID, Sync: unix.Sync}); err != nil {
		return err
	}

	failed := make(chan error)
	go func() { failed <- server.Serve(platform.Accept, config.Secret) }()
	return <-failed
}

func handleSystem(server *agent.Server, runner *process.Runner) {
	agent.Command(server, wire.OpConfigure, func(_ context.Context, c wire.Configure) error {
		now := unix.NsecToTimespec(c.UnixNano)
		if err := unix.ClockSettime(unix.CLOCK_REALTIME, &now); err != nil || c.Env == nil {
			return err
		}
		return runner.SetEnv(c.Env)
	})
	agent.Command(server, wire.OpShutdown, func(context.Context, struct{}) error {
		// Process 1 powers off when the agent ends. The answer goes out first.
		time.AfterFunc(20*time.Millisecond, func() { os.Exit(0) })
		return nil
	})
}
