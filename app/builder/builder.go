// Package builder runs the machines in which images are made. Nothing of a recipe
// runs on the host, and all that such a machine sends back is hostile.
package builder

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

const (
	dirPrefix = "builder-"
	// maxBlocked is how many of the hosts that the gate refused are remembered.
	maxBlocked = 8
)

// Host starts builders.
type Host struct {
	Launcher *machine.Launcher
	// Dir is the Launcher's Owner.
	Dir       string
	Authority *gate.Authority
	// OwnPorts may be nil where no daemon listens.
	OwnPorts func() []int
	Config   func() *settings.Config
	Log      *slog.Logger
}

// Sweep removes the files of the builders that an earlier daemon left behind.
func (h *Host) Sweep() {
	entries, _ := os.ReadDir(h.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), dirPrefix) {
			h.remove(filepath.Join(h.Dir, entry.Name()))
		}
	}
}

func (h *Host) remove(dir string) {
	if err := home.RemoveAll(dir); err != nil {
		h.Log.Warn("cannot remove a builder's files", "error", err)
	}
}

// Request describes a builder.
type Request struct {
	// Image is a Linux image in the Launcher's store.
	Image   *image.Image
	Runtime string
	// Network is what it may reach besides the package sources that Image is set up
	// for. Nobody is asked, so "ask" denies.
	Network client.Network
	// Named are more hosts to allow, from Hosts.
	Named []string
	// Disks are layers for Stack.
	Disks []machine.Disk
}

// Builder is a running machine. Its methods act as root on its tree, a view of the
// image in which /tmp is on disk, and wire.BuildDir is no part of the image. They
// are called one at a time.
type Builder struct {
	host    *Host
	dir     string
	machine *machine.Machine
	gate    *gate.Gate
	network client.Network

	mu      sync.Mutex
	blocked []string
}

// Start boots a builder. ctx bounds the boot; Close ends the machine.
func (h *Host) Start(ctx context.Context, req Request) (_ *Builder, err error) {
	config := h.Config()
	plan, err := h.Launcher.Plan(ctx, machine.PlanRequest{
		Runtime: req.Runtime, Image: string(hypervisor.Linux), Digest: req.Image.Digest,
		Policy: machine.Policy{Accelerator: settings.Accelerator.In(config), RequireIsolation: settings.RequireIsolation.In(config)},
	}, nil)
	if err != nil {
		return nil, err
	}
	id := dirPrefix + strings.ToLower(rand.Text()[:10])
	b := &Builder{host: h, dir: filepath.Join(h.Dir, id), network: req.Network}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	b.gate = gate.New(gate.Options{Sandbox: "the builder", Authority: h.Authority, OwnPorts: h.OwnPorts, Config: h.Config, Note: b.note})
	b.machine, err = h.Launcher.BootToAgent(ctx, machine.Config{
		Plan: plan, ID: id, Dir: b.dir, Builder: true, Disposable: true, Extra: req.Disks, Log: h.Log.With("builder", id),
		CPUs: settings.BuilderCPUs.In(config), MemoryMB: settings.BuilderMemoryMB.In(config), DiskGB: settings.BuilderDiskGB.In(config),
		Screen:      client.Screen{Width: settings.MinScreenSide, Height: settings.MinScreenSide},
		BootTimeout: time.Duration(settings.BootTimeoutS.In(config)) * time.Second,
		HangTimeout: time.Duration(settings.HangTimeoutS.In(config)) * time.Second,
	})
	if err != nil {
		return nil, err
	}
	link := b.machine.Guest()
	if err := link.SetNetwork(ctx, wire.Network{CA: h.Authority.PEM(), HostPorts: req.Network.HostPorts}); err != nil {
		return nil, err
	}
	link.HandleDials(func() int { return settings.Connections.In(h.Config()) }, func(ctx context.Context, to wire.Dial, conn *wire.Tunnel) {
		b.gate.Serve(ctx, to, conn)
	})
	if err := b.Stack(ctx, 0); err != nil {
		return nil, err
	}
	// The sources are read before anything has run that could add to them.
	files, err := b.Read(ctx, SourceFiles...)
	if err != nil {
		return nil, err
	}
	return b, b.Allow(slices.Concat(req.Named, Sources(files)))
}

// Close ends the machine and removes its files.
func (b *Builder) Close() {
	if b.machine != nil {
		b.machine.Kill()
	}
	b.host.remove(b.dir)
}

// Ended reports whether the machine has gone.
func (b *Builder) Ended() bool { return b.machine.Guest().Err() != nil }

// Allow opens the gate to more hosts. It passes over any that no rule could allow,
// such as one on a private network.
func (b *Builder) Allow(hosts []string) error {
	b.network.Allow = slices.Clone(b.network.Allow)
	for _, host := range hosts {
		if _, err := rules.Compile(client.Network{Allow: []string{host}, Hosts: b.network.Hosts, HostPorts: b.network.HostPorts}); err == nil {
			b.network.Allow = append(b.network.Allow, host)
		}
	}
	set, err := rules.Compile(b.network)
	b.gate.SetRules(set)
	return err
}

func (b *Builder) note(event client.TimelineEvent) {
	if event.Alert != client.AlertBlockedHost {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if host := rules.Authority(event.Host, event.Port); len(b.blocked) < maxBlocked && !slices.Contains(b.blocked, host) {
		b.blocked = append(b.blocked, host)
	}
}

// Blocked names the first few hosts that the gate has refused since the last call.
func (b *Builder) Blocked() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	blocked := b.blocked
	b.blocked = nil
	return blocked
}

// Stack lays the first n of Request.Disks over the image. Changes that are not committed are lost.
func (b *Builder) Stack(ctx context.Context, n int) error {
	var disks []string
	for i := range n {
		disks = append(disks, wire.ExtraDisk(i))
	}
	return b.machine.Guest().BuildOpen(ctx, disks)
}

// Read returns the start of each small file that matches a pattern, by path.
func (b *Builder) Read(ctx context.Context, patterns ...string) (map[string][]byte, error) {
	return b.machine.Guest().BuildRead(ctx, wire.BuildRead{Patterns: patterns, MaxFiles: 128, MaxBytes: maxSourceBytes})
}

// Put unpacks a tar stream of files, folders and symbolic links below a folder.
func (b *Builder) Put(ctx context.Context, to wire.BuildPut, archive io.Reader) error {
	return b.machine.Guest().BuildPut(ctx, to, archive)
}

// Command is a program to run.
type Command struct {
	Argv []string
	// Env adds to root's variables. Dir is / by default.
	Env map[string]string
	Dir string
	// Stdout and Stderr may be the same. An error from either ends the command.
	Stdout, Stderr io.Writer
}

// ExitError is the status of a command that failed.
type ExitError int

func (ExitError) Error() string { return "a builder's command failed" }

// trustVariables lead programs to the authorities that the host trusts.
var trustVariables = []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "NODE_EXTRA_CA_CERTS"}

// Run fails with an ExitError if the command does. Only ctx limits its time.
func (b *Builder) Run(ctx context.Context, c Command) error {
	env := map[string]string{"DEBIAN_FRONTEND": "noninteractive", "HOME": "/root"}
	maps.Copy(env, c.Env)
	for _, name := range trustVariables {
		env[name] = wire.BuildBundle
	}
	return status(b.machine.Guest().BuildExec(ctx, wire.Exec{Argv: c.Argv, Env: env, Cwd: cmp.Or(c.Dir, "/"), Root: true, Owner: true}, c.Stdout, c.Stderr))
}

func status(exit wire.Exit, err error) error {
	if err == nil && exit.Code != 0 {
		return ExitError(exit.Code)
	}
	return err
}

// Commit ends all that still runs, and writes what has changed since the last commit
// as a tar stream, in an overlay's terms.
func (b *Builder) Commit(ctx context.Context, changes io.Writer) error {
	var complaint hypervisor.Tail
	err := status(b.machine.Guest().BuildCommit(ctx, changes, &complaint))
	if _, failed := errors.AsType[ExitError](err); failed {
		return fault.New(fault.GuestFailed, "The builder could not send its changes: %.300q.", complaint.String())
	}
	return err
}
