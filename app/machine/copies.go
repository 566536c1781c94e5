package machine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/screen"
	"belljar/hypervisor"
)

// tidyTimeout is how long a guest has to get ready for being saved.
const tidyTimeout = 20 * time.Second

// CanSave reports whether the machine's memory can be put on disk.
func (m *Machine) CanSave() bool {
	_, ok := m.vm.(hypervisor.Saver)
	return ok
}

// CanFork reports whether the machine can be copied with its memory.
func (m *Machine) CanFork() bool {
	_, ok := m.vm.(hypervisor.Forker)
	return ok
}

// Restored reports whether the machine went on from saved memory, which it may share.
func (m *Machine) Restored() bool { return m.restored }

// PrivateBytes is the host's memory that this machine alone uses, if that is known.
func (m *Machine) PrivateBytes() (int64, bool) {
	meter, ok := m.vm.(hypervisor.Meter)
	if !ok {
		return 0, false
	}
	bytes, err := meter.PrivateBytes()
	return bytes, err == nil
}

// Flush has the guest write its files out.
func (m *Machine) Flush(ctx context.Context) error { return m.link.Flush(ctx) }

// tidy makes what is saved smaller, and its disk whole without its memory. A
// guest that does not go along is saved as it is.
func (m *Machine) tidy(ctx context.Context) {
	if m.paused.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	for _, step := range []func(context.Context) error{m.link.Flush, m.link.Scrub} {
		if err := step(ctx); err != nil && !fault.Is(err, fault.Unsupported) {
			m.log.Warn("the guest did not get ready to be saved", "error", err)
		}
	}
}

// Save puts the memory into an empty folder, for a later Boot from the same
// disk. Whatever the outcome, the machine is left paused.
func (m *Machine) Save(ctx context.Context, to string) error {
	saver, ok := m.vm.(hypervisor.Saver)
	if !ok {
		return fault.New(fault.Unsupported, "This sandbox's runtime cannot save its memory.")
	}
	m.tidy(ctx)
	if !m.paused.Load() {
		if err := m.Pause(ctx); err != nil {
			return err
		}
	}
	return m.store(ctx, to, "", saver.Save)
}

// Snapshot puts the memory and the disk into an empty folder, for any number of
// later Boots, while the machine goes on. It returns how long that was halted.
func (m *Machine) Snapshot(ctx context.Context, to string) (halted time.Duration, err error) {
	forker, ok := m.vm.(hypervisor.Forker)
	if !ok {
		return 0, fault.New(fault.Unsupported, "This sandbox's runtime cannot copy its memory.")
	}
	m.tidy(ctx)
	kept, drop := m.keepScreen(ctx)
	defer drop()
	err = m.store(ctx, to, kept.Name, func(ctx context.Context, to string) (err error) {
		if halted, err = forker.Snapshot(ctx, to); err != nil || kept.Name == "" {
			return err
		}
		return home.WriteFile(filepath.Join(to, screenFile), kept.Frames)
	})
	m.clockWrong.Store(true)
	return halted, err
}

// keepScreen gives no picture if the guest cannot take one.
func (m *Machine) keepScreen(ctx context.Context) (kept screen.Kept, drop func()) {
	if m.paused.Load() {
		return kept, func() {}
	}
	bounded, cancel := context.WithTimeout(ctx, tidyTimeout)
	defer cancel()
	kept, _ = m.mirror.Keep(bounded)
	return kept, func() { go m.mirror.Drop(context.WithoutCancel(ctx)) }
}

func (m *Machine) store(ctx context.Context, to, screenName string, write func(context.Context, string) error) error {
	to, err := filepath.Abs(to)
	if err == nil {
		err = write(ctx, to)
	}
	if err == nil {
		err = home.WriteJSON(filepath.Join(to, savedFile), saved{Version: savedVersion, Secret: m.link.Secret(), Hardware: m.hardware, Screen: screenName})
	}
	if ended := m.link.Err(); err != nil && ended != nil {
		return ended
	}
	return copyFailure(ctx, err)
}

// Forks reports whether a runtime's machines can be copied with their memory.
func (l *Launcher) Forks(ctx context.Context, runtime string) bool {
	b, err := l.Backend(runtime)
	return err == nil && b.Probe(ctx).Forks
}

// CopyDisk puts the disk of a stopped or paused machine into a folder.
func (l *Launcher) CopyDisk(ctx context.Context, runtime, machineDir, to string) error {
	return l.withDisks(ctx, runtime, machineDir, to, hypervisor.DiskCopier.CopyDisk)
}

// BranchDisk gives a machine's folder a disk that starts as the one which
// Snapshot or CopyDisk put into from.
func (l *Launcher) BranchDisk(ctx context.Context, runtime, from, machineDir string) error {
	return l.withDisks(ctx, runtime, from, machineDir, hypervisor.DiskCopier.BranchDisk)
}

func (l *Launcher) withDisks(ctx context.Context, runtime, from, to string,
	do func(hypervisor.DiskCopier, context.Context, string, string) error,
) error {
	b, err := l.Backend(runtime)
	if err != nil {
		return err
	}
	copier, ok := b.(hypervisor.DiskCopier)
	if !ok {
		return fault.New(fault.Unsupported, "The runtime %s cannot copy a sandbox's disk.", runtime)
	}
	from, fromErr := filepath.Abs(from)
	to, toErr := filepath.Abs(to)
	if err = cmp.Or(fromErr, toErr); err == nil {
		err = do(copier, ctx, from, to)
	}
	return copyFailure(ctx, err)
}

func copyFailure(ctx context.Context, err error) error {
	_, worded := errors.AsType[*hypervisor.Failure](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case home.WriteFailure(err).Code == fault.NoCapacity:
		return home.WriteFailure(err)
	case worded:
		return InOwnWords(err)
	}
	return fault.New(fault.GuestFailed, "The sandbox's memory or disk could not be copied.").
		WithHint("Try again. The cause is in Belljar's log.").WithCause(err)
}
