package machine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/hypervisor"
)

const (
	// proofFile is in the image store, so that the homes which share images
	// also share the cost of a boot that hangs.
	proofFile    = "accelerators.json"
	proofVersion = 1
	proofTimeout = 20 * time.Second
	// A failure may have been a busy moment, so it is not believed for ever.
	failureLasts = 24 * time.Hour
)

// proofs is a cache: one that cannot be read is started afresh.
type proofs struct {
	Version int              `json:"version"`
	Trials  map[string]trial `json:"trials"`
}

type trial struct {
	Works bool      `json:"works"`
	At    time.Time `json:"at"`
}

// proved reports whether an accelerator boots the image, trying it if that is
// not known.
func (l *Launcher) proved(ctx context.Context, b hypervisor.Backend, status hypervisor.Status,
	accelerator string, img *image.Image, progress func(client.Progress),
) (bool, error) {
	key := fmt.Sprintf("%s %s, %s, kernel of %d bytes", b.Name(), accelerator, status.Version, img.Sizes["kernel"])
	path := filepath.Join(l.opts.Images.Dir(), proofFile)
	if works, known := readProofs(path).lookUp(key); known {
		return works, nil
	}
	report(progress, "Checking hardware virtualization", 0)
	// A store that is not ours to write gives no lock and keeps no answer.
	lock := flock.New(path + ".lock")
	_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	defer func() { _ = lock.Close() }()
	cache := readProofs(path)
	if works, known := cache.lookUp(key); known {
		return works, nil
	}

	err := l.try(ctx, Plan{Runtime: b.Name(), Accelerator: accelerator, Image: img})
	if err != nil && (ctx.Err() != nil || !fault.Is(err, fault.GuestFailed)) {
		return false, err
	}
	l.opts.Log.Info("tried an accelerator", "accelerator", accelerator, "error", err)
	cache.Trials[key] = trial{Works: err == nil, At: time.Now().UTC()}
	if data, err := json.MarshalIndent(cache, "", "  "); err == nil {
		_ = atomicwriter.WriteFile(path, data, 0o644)
	}
	return err == nil, nil
}

func readProofs(path string) proofs {
	var cache proofs
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &cache) != nil || cache.Version != proofVersion || cache.Trials == nil {
		return proofs{Version: proofVersion, Trials: map[string]trial{}}
	}
	return cache
}

func (p proofs) lookUp(key string) (works, known bool) {
	t, found := p.Trials[key]
	return t.Works, found && (t.Works || time.Since(t.At) < failureLasts)
}

// try boots a small machine as far as its agent.
func (l *Launcher) try(ctx context.Context, plan Plan) error {
	// The name is fixed, so that the next trial clears up after one that was killed.
	dir := filepath.Join(l.opts.Owner, "trial")
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	m, err := l.boot(ctx, Config{
		Plan: plan, ID: filepath.Base(dir), Dir: dir, CPUs: 2, MemoryMB: 512, DiskGB: 1, Disposable: true,
		Screen: client.Screen{Width: 640, Height: 480}, BootTimeout: proofTimeout,
	}, nil, nil)
	if err == nil {
		m.Kill()
	}
	return err
}
