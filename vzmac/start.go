//go:build unix

package vzmac

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"belljar/hypervisor"
	"belljar/hypervisor/disk"
	"belljar/vzmac/description"
	"belljar/vzmac/protocol"
)

const (
	// initrdFile is the back end's own copy, for as long as a machine runs or is
	// saved. The framework wants the same boot loader for a restore.
	initrdFile = "vz-initramfs"
	stateFile  = "state.vzvmsave"
	// lockPatience is how long the last machine may take to let go of a bundle.
	lockPatience = 15 * time.Second
)

// Start launches a helper, and returns once its machine runs.
func (b *Backend) Start(ctx context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	d, err := description.Of(spec)
	if err != nil {
		return nil, err
	}
	m, err := b.start(ctx, spec, d)
	if err != nil && spec.Memory != "" {
		err = judgeMemory(err)
	}
	return m, explain(err)
}

// judgeMemory adds what a failed restore means for the saved memory, if that is known.
func judgeMemory(err error) error {
	refusal, refused := errors.AsType[*protocol.Error](err)
	switch {
	case meaningOf(err).passes:
		return fmt.Errorf("%w: %w", hypervisor.ErrRestoreLater, err)
	case refused && refusal.Restoring, errors.Is(err, errHelperEnded):
		return fmt.Errorf("%w: %w", hypervisor.ErrNotRestored, err)
	}
	return err
}

func (b *Backend) start(ctx context.Context, spec hypervisor.Spec, d description.Machine) (m hypervisor.Machine, err error) {
	facts := b.host.Facts(ctx)
	request := protocol.Request{Op: protocol.OpStart, Machine: &d, Lock: filepath.Join(spec.Dir, lockFile)}
	if spec.Memory != "" {
		request.Path = filepath.Join(spec.Memory, stateFile)
	}
	var release func()
	if d.Mac != nil {
		release, err = b.prepareMac(ctx, facts, spec)
	} else {
		release, err = prepareLinux(ctx, spec, d.Linux)
	}
	if err != nil {
		return nil, err
	}
	if err = d.Check(facts.Arch); err == nil {
		m, err = b.powerOn(ctx, facts, spec, request, release)
	}
	if err != nil {
		release()
	}
	return m, err
}

func prepareLinux(ctx context.Context, spec hypervisor.Spec, linux *description.Linux) (release func(), err error) {
	from, kept := linux.Initrd, filepath.Join(spec.Dir, initrdFile)
	if spec.Memory != "" {
		from = filepath.Join(spec.Memory, initrdFile)
	}
	linux.Initrd, release = kept, func() { _ = os.Remove(kept) }
	release()
	if err = disk.Clone(ctx, from, kept); spec.Memory != "" && errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w: %w", hypervisor.ErrNotRestored, err)
	}
	return release, err
}

func (b *Backend) prepareMac(ctx context.Context, facts Facts, spec hypervisor.Spec) (release func(), err error) {
	if err := facts.runsMacs(); err != nil {
		return nil, err
	}
	if release, err = b.admitMac(); err != nil {
		return nil, err
	}
	if !hasBundle(spec.Dir) {
		err = cloneBundle(ctx, spec.Root, spec.Dir)
	}
	if err != nil {
		release()
	}
	return release, err
}

func (f Facts) runsMacs() error {
	if f.Arch == appleSilicon {
		return nil
	}
	return &hypervisor.Failure{Detail: "macOS guests need a Mac with Apple silicon.", Hint: "Use the linux image.", Cause: errors.ErrUnsupported}
}

// powerOn leaves no helper after an error. Otherwise the machine calls release
// at its end.
func (b *Backend) powerOn(ctx context.Context, facts Facts, spec hypervisor.Spec, request protocol.Request, release func()) (hypervisor.Machine, error) {
	for began := time.Now(); ; {
		m := newMachine(spec)
		p, err := launch(facts, m.console)
		if err != nil {
			return nil, err
		}
		reply, err := p.call(ctx, request, nil)
		if err == nil {
			m.process = p
			go m.run(b.host, release)
			if reply.Saves {
				return savable{m}, nil
			}
			return m, nil
		}
		p.end()
		if !stillLocked(err) || time.Since(began) > lockPatience {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(500 * time.Millisecond):
		}
	}
}
