// Package macimage makes macOS base images: it gets macOS from Apple, a restore
// image or a registry, puts the agent in, and proves that the agent can work.
//
// The only disks that it mounts come from Apple's installer, from a registry
// once the owner has been warned, or from a sealed base image whose digest still
// holds. None of its calls takes a sandbox or the path of a disk, and the
// machines that it boots are no sandboxes. So a disk that has run a task is
// never mounted.
package macimage

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/shirou/gopsutil/v4/disk"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/macimage/macdisk"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// Options are what a Maker works with.
type Options struct {
	Backends []hypervisor.Backend
	Images   *image.Store
	Settings *settings.Source
	// Gate returns the gate that downloads pass.
	Gate func() *gate.Gate
	// Host is this Mac, unless a test stands in for it.
	Host macdisk.Host
	// Agent is the path of the macOS agent, if it is not installed with this program.
	Agent string
	Log   *slog.Logger
}

// Maker makes one image at a time.
type Maker struct {
	Options
	life context.Context
	end  context.CancelFunc
	// working is held for reading by each call.
	working sync.RWMutex
}

// New returns a Maker.
func New(o Options) *Maker {
	if o.Host == nil {
		o.Host = macdisk.ThisMac{}
	}
	m := &Maker{Options: o}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

// Close cancels the work, and returns once no machine runs and no disk is attached.
func (m *Maker) Close() {
	m.end()
	m.working.Lock()
	defer m.working.Unlock()
}

// Watcher is whoever asked for an image.
type Watcher struct {
	Progress func(client.Progress)
	// Present says that a person sees the progress, and can be asked to click.
	Present bool
}

// job is one making of an image.
type job struct {
	*Maker
	watcher Watcher
	said    client.Progress
	config  *settings.Config
	name    string
	agent   []byte
	// runtime is the back end that is also the installer.
	runtime   string
	installer hypervisor.MacInstaller

	// The rest is set once the workshop is open.
	shop     *image.Workshop
	editor   macdisk.Editor
	launcher *machine.Launcher
}

// run checks all that can be checked before anything is fetched, and then does the work.
func (m *Maker) run(ctx context.Context, name string, w Watcher, work func(context.Context, *job) (*image.Image, error)) (img *image.Image, err error) {
	m.working.RLock()
	defer m.working.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.life, cancel)()

	j := &job{Maker: m, watcher: w}
	if j.name, err = image.MacName(name); err != nil {
		return nil, err
	}
	if j.config, err = m.Settings.Current(); err != nil {
		return nil, err
	}
	if err = j.findInstaller(ctx); err != nil {
		return nil, err
	}
	if j.agent, err = m.readAgent(); err != nil {
		return nil, err
	}
	if img, err = work(ctx, j); err != nil {
		return nil, j.explain(ctx, err)
	}
	return img, nil
}

func (j *job) findInstaller(ctx context.Context) error {
	for _, b := range j.Backends {
		if installer, ok := b.(hypervisor.MacInstaller); ok {
			j.runtime, j.installer = b.Name(), installer
			_, err := j.newLauncher("").Place(ctx, j.runtime, client.ImageMacOS)
			if !fault.Is(err, fault.InvalidPlacement) {
				return err
			}
		}
	}
	return fault.New(fault.Unsupported, "macOS images need a Mac with Apple silicon.").WithHint("On this computer, use the image linux.")
}

func (j *job) newLauncher(owner string) *machine.Launcher {
	return machine.NewLauncher(machine.Options{Backends: j.Backends, Images: j.Images, Owner: owner, Log: j.Log})
}

// inWorkshop clears what an earlier set-up was working on, before and after. What
// it had downloaded or installed is kept until an image has been made of it.
func (j *job) inWorkshop(ctx context.Context, work func() (*image.Image, error)) (img *image.Image, err error) {
	if j.shop, err = j.Images.OpenWorkshop(); err != nil {
		return nil, err
	}
	defer j.shop.Close()
	bench := filepath.Join(j.shop.Dir, "bench")
	j.editor, j.launcher = macdisk.Editor{Host: j.Host, Dir: bench}, j.newLauncher(bench)
	tidy := func(ctx context.Context) error {
		if err := errors.Join(j.launcher.Reap(ctx), j.editor.Release(ctx)); err != nil {
			return err
		}
		return os.RemoveAll(bench)
	}
	if err := tidy(ctx); err != nil {
		return nil, err
	}
	defer func() {
		if err := tidy(context.WithoutCancel(ctx)); err != nil {
			j.Log.Warn("the set-up of macOS left files behind", "error", err)
		}
	}()
	return work()
}

// say reports each change once.
func (j *job) say(step string, percent int) {
	if p := (client.Progress{Step: step, Percent: percent}); p != j.said {
		j.said = p
		j.watcher.Progress(p)
	}
}

// span reports fractions of a step that takes the way from one percentage to another.
func (j *job) span(step string, from, to int) func(float64) {
	j.say(step, from)
	return func(done float64) { j.say(step, from+int(min(max(done, 0), 1)*float64(to-from))) }
}

// hasRoom refuses what would leave less than the reserve.
func (j *job) hasRoom(bytes int64) error {
	volume, err := disk.Usage(j.shop.Dir)
	if err != nil {
		return err
	}
	if need := bytes + int64(settings.DiskReserveMB.In(j.config))<<20; int64(volume.Free) < need {
		return fault.New(fault.NoCapacity, "The image store needs %s free for this, and has %s.", gigabytes(need), gigabytes(int64(volume.Free))).
			WithHint("Free some space, or move the store with BELLJAR_IMAGES.")
	}
	return nil
}

const tryAgain = "Try again. What was downloaded or installed is kept."

// doing is the step, for the middle of a sentence.
func (j *job) doing() string {
	step := cmp.Or(j.said.Step, "Getting ready")
	return strings.ToLower(step[:1]) + step[1:]
}

// explain may name the host's paths and programs, as only the owner gets here.
func (j *job) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	if _, ok := errors.AsType[*hypervisor.Failure](err); ok {
		return machine.InOwnWords(err)
	}
	if full := home.WriteFailure(err); full.Code == fault.NoCapacity {
		return full.WithHint("Free some space on the image store's volume, and try again. What was downloaded is kept.")
	}
	failure := fault.New(fault.Unavailable, "Set-up failed while %s: %.600v.", j.doing(), err).WithCause(err)
	if errors.Is(err, fs.ErrPermission) {
		return failure.WithHint("Check that the image store is yours. If macOS asked whether Belljar may use a removable volume, allow it and try again.")
	}
	return failure.WithHint(tryAgain)
}
