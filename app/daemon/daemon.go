// Package daemon puts the parts of Belljar together and runs them.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"belljar/app/api"
	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/folders"
	"belljar/app/halt"
	"belljar/app/history"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/macimage/macdisk"
	"belljar/app/remember"
	"belljar/app/remotes"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/app/viewerlinks"
	"belljar/app/warm"
	"belljar/hypervisor"
)

// Options say how a daemon runs.
type Options struct {
	// Home is the folder for its state. The default is that of home.Default.
	Home string
	// Listen is a loopback address. The default is DefaultAddress, or a free
	// port if that is taken.
	Listen   string
	Backends []hypervisor.Backend
	// GuestAgent is the path of belljar-guest, if it is not installed with this program.
	GuestAgent string
	// MacAgent is the same for macOS guests, and Mac stands in for macOS's programs in tests.
	MacAgent string
	Mac      macdisk.Host
	// Viewer holds the viewer's static files.
	Viewer fs.FS
	// Ready, if set, is called once the API answers.
	Ready func(url string)
}

// Run serves until ctx ends or the owner asks it to quit. By the time it
// returns, no sandbox is running.
func Run(ctx context.Context, options Options) error {
	address, err := parseListen(options.Listen)
	if err != nil {
		return err
	}
	h, err := home.At(options.Home)
	if err != nil {
		return err
	}
	unlock, err := lockHome(ctx, h)
	if err != nil {
		return err
	}
	defer unlock()
	source, err := settings.Open(h.Config())
	if err != nil {
		return err
	}
	config := source.Latest()
	logFile := &lumberjack.Logger{Filename: h.Log(), MaxSize: settings.LogFileMB.In(config), MaxBackups: settings.LogFiles.In(config)}
	defer logFile.Close()
	log := slog.New(slog.NewTextHandler(logFile, nil))

	listener, err := listen(address, options.Listen == "", log)
	if err != nil {
		return err
	}
	defer listener.Close()
	d := &daemon{options: options, home: h, settings: source, log: log}
	if err = d.run(ctx, listener); err != nil {
		log.Error("the daemon failed", "error", err)
	}
	return err
}

type daemon struct {
	options  Options
	home     home.Home
	settings *settings.Source
	log      *slog.Logger
}

func (d *daemon) run(ctx context.Context, listener *net.TCPListener) error {
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	server, err := d.assemble(ctx, listener, quit)
	if err != nil {
		return err
	}
	go returnMemory(ctx)
	failed, stopServing := d.serve(server, listener)
	// The API outlasts the sandboxes, so that clients hear how they ended.
	defer stopServing()
	d.listenForRemotes(server)
	defer server.Listener.Close()
	defer server.Remotes.Close()
	defer server.Services.Close()
	defer server.History.Close()
	defer server.Tasks.Wait()
	defer server.MCP.Close()
	defer server.Sandboxes.Close()
	defer server.MacImages.Close()

	if err := writeEndpoint(d.home, server.URL()); err != nil {
		return err
	}
	defer func() { _ = home.Remove(d.home.Endpoint()) }()
	d.log.Info("listening", "url", server.URL(), "version", client.Version, "pid", os.Getpid())
	if d.options.Ready != nil {
		d.options.Ready(server.URL())
	}
	select {
	case <-ctx.Done():
		d.log.Info("quitting")
		return nil
	case err := <-failed:
		return fmt.Errorf("serving the API: %w", err)
	}
}

func (d *daemon) assemble(ctx context.Context, listener *net.TCPListener, quit func()) (*api.Server, error) {
	store, err := tokens.Open(d.home)
	if err != nil {
		return nil, err
	}
	images := image.NewStore(d.home.Images())
	bus := events.NewBus(func() int { return settings.EventsKept.In(d.settings.Latest()) })
	keeper, err := d.openPolicy(addressOf(listener), bus)
	if err != nil {
		return nil, err
	}
	puller := d.openPuller(addressOf(listener), images, keeper.Approvals)
	launcher := machine.NewLauncher(machine.Options{
		Backends: d.options.Backends, Agent: d.options.GuestAgent, Images: images, Obtain: puller.Obtain, Owner: d.home.Sandboxes(), Log: d.log,
	})
	forRemotes := d.newListener(keeper)
	ways := d.openServices(keeper, store)
	shared := folders.New(folders.Options{Home: d.home, Settings: d.settings, Log: d.log})
	keeper.ShareFolder, keeper.SaveFiles = shared.Grant, shared.Deliver
	keeper.TakeOver = func(ctx context.Context, s *sandbox.Sandbox) error { return s.TakeOver(ctx, store.Owner().Name) }
	past := history.New(history.Options{Home: d.home, Config: d.settings.Latest, Log: d.log})
	browsers := remember.New(d.home.Browsers(), d.settings.Latest, d.log)
	runner, err := d.openTasks(addressOf(listener), store)
	if err != nil {
		return nil, err
	}
	maker := d.openLayers(puller, launcher, keeper)
	templates, err := warm.Open(warm.Options{Dir: d.home.Templates(), Launcher: launcher, Gate: keeper, Settings: d.settings, Log: d.log})
	if err != nil {
		return nil, err
	}
	sandboxes, err := sandbox.Open(ctx, sandbox.Options{
		Templates: templates, Pools: d.home.Pools(), AllowImage: puller.Allow, Layers: maker,
		Checkpoints: d.home.Checkpoints(),
		Dir:         d.home.Sandboxes(), Launcher: launcher, Settings: d.settings, Events: bus, Log: d.log,
		Hooks: []sandbox.Hooks{past.Hooks(), keeper.Hooks(), shared.Hooks(), browsers.Hooks(), runner.Hooks()},
	})
	if err != nil {
		return nil, err
	}
	shared.Tidy(ctx)
	links, err := viewerlinks.Open(d.home.ViewerLinks(), func(id string) context.Context {
		if found, err := sandboxes.Find(store.Owner(), id); err == nil {
			return found.Context()
		}
		return nil
	}, d.log)
	if err != nil {
		sandboxes.Close()
		return nil, err
	}
	machines, err := remotes.Open(remotes.Options{Home: d.home, Tokens: store, Events: bus, Settings: d.settings, Log: d.log})
	if err != nil {
		sandboxes.Close()
		return nil, err
	}
	past.Start()
	stopAll := halt.Open(halt.Options{Path: d.home.AgentsStopped(), Sandboxes: sandboxes, Tasks: runner, Events: bus, Owner: store.Owner(), Log: d.log})
	ways.Working = stopAll.Working
	return api.New(api.Options{
		Address: addressOf(listener), Sandboxes: sandboxes, Policy: keeper, Tokens: store, Events: bus, Images: images,
		Remotes: machines, Listener: forRemotes,
		MacImages: d.openMacImages(puller), Puller: puller,
		Demo:     d.openDemo(sandboxes, store, runner),
		Settings: d.settings, Viewer: d.options.Viewer, ViewerLinks: links, Quit: quit, Log: d.log,
		Layers: maker, Browsers: browsers, Tasks: runner, Folders: shared, History: past, HistoryDir: d.home.History(),
		Halt: stopAll, Services: ways,
	}), nil
}

// serve has no time-out on a whole request, as a create or an upload may take
// any time. The API times each read and write instead.
func (d *daemon) serve(handler http.Handler, listener net.Listener) (failed <-chan error, stop func()) {
	calls, endCalls := context.WithCancelCause(context.Background())
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    settings.HeaderBytes.In(d.settings.Latest()),
		BaseContext:       func(net.Listener) context.Context { return calls },
		ErrorLog:          slog.NewLogLogger(d.log.Handler(), slog.LevelWarn),

		DisableGeneralOptionsHandler: true,
	}
	failure := make(chan error, 1)
	var serving sync.WaitGroup
	serving.Go(func() { failure <- server.Serve(listener) })
	return failure, func() {
		endCalls(fault.New(fault.Unavailable, "Belljar has quit."))
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if errors.Is(server.Shutdown(ctx), context.DeadlineExceeded) {
			_ = server.Close()
		}
		serving.Wait()
	}
}
