package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/cocoa"
	"belljar/guest/files"
	"belljar/guest/folders"
	"belljar/guest/macos"
	"belljar/guest/network"
	"belljar/guest/process"
	"belljar/guest/wire"
)

const (
	// permissionsRole prints what macOS lets a new process of the agent do.
	permissionsRole = "permissions"
	retryPause      = 200 * time.Millisecond
	// cannotRun is a shell's status for a program that would not start.
	cannotRun = 126
)

// main changes nothing on a Mac that is not a guest, which has no stream.
func main() {
	log.SetFlags(0)
	log.SetPrefix("belljar-guest: ")
	switch args := os.Args[1:]; {
	case len(args) > 3 && args[0] == process.AsUserRole:
		log.Printf("cannot run %s: %v", args[2], process.ExecAsUser(args[1], args[2], args[3:]))
		os.Exit(cannotRun)
	case len(args) == 1 && args[0] == wire.MacRoleDaemon && os.Getppid() == 1:
		log.Fatal(serveDaemon())
	case len(args) == 1 && args[0] == wire.MacRoleDesktop:
		log.Fatal(serveDesktop())
	case len(args) == 1 && args[0] == permissionsRole:
		quartz, err := cocoa.Open()
		if err != nil {
			log.Fatal(err)
		}
		_ = json.NewEncoder(os.Stdout).Encode(quartz.Permissions()) // The reader finds out.
	default:
		log.Fatal("this program runs inside a Belljar sandbox, which starts it")
	}
}

func serveDaemon() error {
	stream, err := listenToHost()
	if err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(wire.MacRunDir), os.Mkdir(wire.MacRunDir, 0o755)); err != nil {
		return err
	}
	runner, err := process.NewRunner()
	if err != nil {
		return err
	}
	server, daemon := agent.NewServer(), &macos.Daemon{Run: macos.Run, Root: "/"}
	gate := &macos.Gate{Daemon: daemon, SetEnv: runner.SetEnv}
	flush := func() { _ = unix.Sync() } // It cannot fail.
	handleCommon(server, runner)
	daemon.Handle(server)
	handleSystem(server, gate)
	server.HandleCopies(flush, func(entropy []byte) error { return os.WriteFile("/dev/random", entropy, 0) })
	agent.Command(server, wire.OpNetwork, network.NewProxied(server.Relay, server.Dial, gate.Announce).Configure)
	err = folders.Handle(server, folders.Options{Home: account.Home, AsUser: files.AsUser, GID: account.GID, Sync: flush})
	if err := errors.Join(err, listenToDesktop(daemon)); err != nil {
		return err
	}
	return serveHost(server, stream)
}

func handleSystem(server *agent.Server, gate *macos.Gate) {
	agent.Command(server, wire.OpConfigure, func(_ context.Context, c wire.Configure) error {
		now := unix.NsecToTimeval(c.UnixNano)
		if err := unix.Settimeofday(&now); err != nil || c.Env == nil {
			return err
		}
		return gate.SetSandboxEnv(c.Env)
	})
	agent.Command(server, wire.OpShutdown, func(context.Context, struct{}) error {
		time.AfterFunc(100*time.Millisecond, func() { // The answer goes out first.
			if _, err := macos.Run(context.Background(), "", "/sbin/shutdown", "-h", "now"); err != nil {
				log.Print(err)
			}
		})
		return nil
	})
}

func serveDesktop() error {
	for os.Getuid() != account.UID { // launchd would start it again if it ended.
		time.Sleep(time.Hour)
	}
	quartz, err := cocoa.Open()
	if err != nil {
		return err
	}
	// macOS keeps this setting for each machine, and a clone is a new one.
	if _, err := macos.Run(context.Background(), "", "/usr/bin/defaults", "-currentHost", "write", "com.apple.screensaver", "idleTime", "-int", "0"); err != nil {
		log.Print(err)
	}
	desktop := &macos.Desktop{
		Quartz: quartz, Run: macos.Run, Restart: func() { os.Exit(0) },
		FreshPermissions: func(ctx context.Context) (p macos.Permissions, err error) {
			out, err := macos.Run(ctx, "", wire.MacProgram, permissionsRole)
			if err == nil {
				err = json.Unmarshal([]byte(out), &p)
			}
			return p, err
		},
	}
	for ; ; time.Sleep(retryPause) {
		if daemon, err := net.Dial("unix", wire.MacSocket); err == nil {
			desktop.Serve(daemon)
		}
	}
}
