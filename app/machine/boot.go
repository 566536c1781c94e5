package machine

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/guest/wire"
	"belljar/hypervisor"
)

const (
	defaultBootTimeout = 3 * time.Minute
	defaultHangTimeout = time.Minute
	// A panic must end the machine. The self-tests of ciphers, the jitter source
	// for FIPS mode and the kernel's tracing only slow the boot.
	kernelCmdline = "quiet panic=-1 oops=panic rdinit=/init cryptomgr.notests " +
		"initcall_blacklist=jent_mod_init,ftrace_check_for_weak_functions,trace_eval_init,tracer_init_tracefs"
	// emulatorSlip is how a kernel dies, rarely, when an emulated processor runs code that
	// another has just patched. A boot patches much, and is tried once more.
	emulatorSlip = "Oops: int3"
)

// Config describes one boot.
type Config struct {
	Plan
	ID string
	// Dir is a private folder, which keeps the disk from one boot to the next.
	Dir                    string
	CPUs, MemoryMB, DiskGB int
	Screen                 client.Screen
	Env                    map[string]string
	// Extra are more read-only disks, which the guest finds by wire.ExtraDisk.
	Extra []Disk
	// Builder has the agent serve only the calls that build layers.
	Builder bool
	// Disposable says that the disk need not survive a crash of the host.
	Disposable bool
	// Memory is a folder that Save or Snapshot wrote, to go on from instead of
	// booting. The disk in Dir must be as it was then.
	Memory string
	// Window, if set, is the title of a window on the host that shows a macOS guest.
	Window string
	// Background lets the host's other work go first.
	Background bool
	// MaxCalls caps the calls open to the agent.
	MaxCalls int
	// BootTimeout bounds the boot, and HangTimeout any later silence.
	BootTimeout, HangTimeout time.Duration
	Log                      *slog.Logger

	again bool
}

// step is one named wait of a boot.
type step struct {
	name    string
	percent int
	wait    func(context.Context, *Machine) error
}

var systemNames = map[hypervisor.OS]string{hypervisor.Linux: "Linux", hypervisor.Windows: "Windows", hypervisor.MacOS: "macOS"}

// desktopSteps follow the agent's first answer.
var desktopSteps = []step{
	{"Starting the display", 60, func(ctx context.Context, m *Machine) error { return m.link.Await(ctx, wire.StageDisplay) }},
	{"Starting the desktop", 75, func(ctx context.Context, m *Machine) error { return m.link.Await(ctx, wire.StageDesktop) }},
	{"Reading the screen", 95, func(ctx context.Context, m *Machine) error { return m.mirror.Sync(ctx) }},
}

// Boot starts a machine and returns once its desktop is drawn. ctx bounds the
// boot, not the machine. After an error nothing is left running.
func (l *Launcher) Boot(ctx context.Context, c Config, progress func(client.Progress)) (*Machine, error) {
	if c.Memory != "" {
		return l.restore(ctx, c, progress)
	}
	if c.Image.Headless {
		return l.boot(ctx, c, nil, progress)
	}
	return l.boot(ctx, c, desktopSteps, progress)
}

// BootToAgent is Boot for a guest that may have no desktop yet.
func (l *Launcher) BootToAgent(ctx context.Context, c Config) (*Machine, error) {
	return l.boot(ctx, c, nil, nil)
}

func (l *Launcher) boot(ctx context.Context, c Config, then []step, progress func(client.Progress)) (*Machine, error) {
	c.Log = cmp.Or(c.Log, l.opts.Log)
	limit := cmp.Or(c.BootTimeout, defaultBootTimeout)
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()

	report(progress, "Starting the virtual machine", 5)
	m, err := l.powerOn(bounded, c, []byte(rand.Text()))
	if ctx.Err() != nil && err != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, InOwnWords(err)
	}
	first := step{"Starting " + systemNames[hypervisor.OS(c.Image.OS)], 15, func(ctx context.Context, m *Machine) error { return m.join(ctx, c) }}
	if c.Image.IsSupplied() {
		then = append([]step{confirmNoAdapter}, then...)
	}
	for _, s := range append([]step{first}, then...) {
		report(progress, s.name, s.percent)
		err := s.wait(bounded, m)
		if err == nil {
			continue
		}
		switch {
		case ctx.Err() != nil:
			m.Kill()
			return nil, context.Cause(ctx)
		case bounded.Err() != nil:
			err = fault.New(fault.GuestFailed, "The sandbox did not start within %d seconds. It was still %s.",
				int(limit.Seconds()), strings.ToLower(s.name[:1])+s.name[1:]).
				WithHint("Close other programs and try again, or allow it more time in the settings.")
		}
		m.fail(fault.From(err))
		<-m.done
		if s.name == first.name && c.Memory == "" && !c.again && strings.Contains(m.console, emulatorSlip) {
			c.again = true
			return l.boot(ctx, c, then, progress)
		}
		return nil, cmp.Or(m.Err(), fault.From(err))
	}
	return m, nil
}

func (l *Launcher) powerOn(ctx context.Context, c Config, secret []byte) (*Machine, error) {
	b, err := l.Backend(c.Runtime)
	if err != nil {
		return nil, err
	}
	spec, err := l.Prepare(ctx, b, c, secret)
	if spec.Kernel != nil {
		// It holds the secret, and every back end has loaded it once the power is on.
		defer func() { _ = os.Remove(spec.Kernel.Initrd) }()
	}
	if err == nil && c.Memory != "" {
		spec.Memory, err = filepath.Abs(c.Memory)
	}
	if err != nil {
		return nil, err
	}
	spec.Background = c.Background
	vm, err := b.Start(ctx, spec)
	if err != nil {
		return nil, fault.New(fault.GuestFailed, "The virtual machine could not be started.").
			WithHint("Run `belljar doctor`. The cause is in Belljar's log.").WithCause(err)
	}
	m := newMachine(vm, secret, c)
	if !c.Background { // A template is no reason to keep an image.
		running, ended := context.WithCancel(context.Background())
		go func() { <-m.done; ended() }()
		_ = l.opts.Images.Hold(running, c.Image) // The machine has its files open.
	}
	return m, nil
}

// Prepare writes the files of one boot, and describes the machine.
func (l *Launcher) Prepare(ctx context.Context, b hypervisor.Backend, c Config, secret []byte) (hypervisor.Spec, error) {
	if c.Image.IsSupplied() {
		return l.prepareSupplied(c, secret)
	}
	if c.Image.IsImported() || c.Image.Mac != nil {
		return l.prepareImported(c, secret)
	}
	agent, err := l.agentPath()
	if err != nil {
		return hypervisor.Spec{}, err
	}
	paths := []string{c.Dir, c.Image.Root(), c.Image.Kernel(), c.Image.KernelELF()}
	for i, path := range paths {
		if path == "" {
			continue
		}
		if paths[i], err = filepath.Abs(path); err != nil {
			return hypervisor.Spec{}, err
		}
	}
	spec := hypervisor.Spec{
		ID: c.ID, Owner: l.opts.Owner, Dir: paths[0], OS: hypervisor.OS(c.Image.OS), Accelerator: c.Accelerator,
		CPUs: c.CPUs, MemoryMB: c.MemoryMB, Root: paths[1], Disposable: c.Disposable,
		Kernel: &hypervisor.Kernel{Image: paths[2], ELF: paths[3], Initrd: filepath.Join(paths[0], "initramfs"), Cmdline: kernelCmdline},
	}
	disks, layers := c.disks()
	if spec.Extra, err = diskPaths(disks); err != nil {
		return spec, err
	}
	if err = os.MkdirAll(spec.Dir, 0o700); err == nil {
		spec.Scratch, err = b.Scratch(ctx, spec.Dir, int64(c.DiskGB)<<30)
	}
	if err == nil && c.Memory == "" {
		err = c.Image.WriteInitramfs(spec.Kernel.Initrd, agent, wire.Boot{Secret: secret, Width: c.Screen.Width, Height: c.Screen.Height, Layers: layers, Builder: c.Builder})
	}
	if err != nil && home.WriteFailure(err).Code == fault.NoCapacity {
		return spec, hostDiskFull.WithCause(err)
	}
	return spec, err
}

// agentPath finds the program that runs inside Linux guests.
func (l *Launcher) agentPath() (string, error) {
	if l.opts.Agent != "" {
		return l.opts.Agent, nil
	}
	return installed("belljar-guest-linux-" + runtime.GOARCH)
}

// installed finds a guest agent that came with this program.
func installed(name string) (string, error) {
	path, err := home.Installed(name)
	if err == nil {
		return path, nil
	}
	target := "build"
	if name == WindowsAgent || runtime.GOOS == "windows" {
		target = "windows"
	}
	return "", fault.New(fault.Unavailable, "A part of Belljar, belljar-guest, is missing.").
		WithHint("Install Belljar again, or in a checkout run `make %s`.", target).WithCause(err)
}
