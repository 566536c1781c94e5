package conformance

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"belljar/hypervisor"
)

// The marks are left in memory and on the disk. The disk's is read past the cache.
const (
	readMarks = "cat /dev/shm/mark 2>/dev/null; dd if=/var/mark iflag=direct bs=4096 status=none"
	before    = "echo before | tee /dev/shm/mark >/var/mark && sync"
	after     = "echo after | tee /dev/shm/mark >/var/mark && sync"
)

// saves goes on from saved memory, in a machine that the later cases then use.
func saves(ctx context.Context, r *rig) error {
	if err := r.expect(ctx, true, before, ""); err != nil {
		return err
	}
	saver, ok := r.machine.(hypervisor.Saver)
	if !ok {
		return skip("the back end cannot save memory")
	}
	saved, err := os.MkdirTemp(r.spec.Dir, "saved")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(saved) }()
	if err := saver.Save(ctx, saved); err != nil {
		return err
	}
	r.discard()
	spec := r.spec
	spec.Memory = filepath.Join(saved, "missing")
	if m, err := r.Backend.Start(ctx, spec); !errors.Is(err, hypervisor.ErrNotRestored) {
		r.machine = m
		return errors.Join(errors.New("memory that is missing was not reported as such"), err)
	}
	spec.Memory = saved
	if err := r.start(ctx, spec); err != nil {
		return err
	}
	return cmp.Or(os.RemoveAll(saved), r.expect(ctx, true, readMarks, "before\nbefore"))
}

// copies makes a second machine of the first, with its memory if the back end can.
func copies(ctx context.Context, r *rig) error {
	if err := r.expect(ctx, true, before, ""); err != nil {
		return err
	}
	copier, ok := r.Backend.(hypervisor.DiskCopier)
	if !ok {
		return skip("the back end cannot copy a disk")
	}
	twin := &rig{Subject: r.Subject, diskGB: r.diskGB, secret: r.secret}
	spec := r.spec
	spec.ID, spec.Dir, spec.Memory = spec.ID+"-copy", spec.Dir+"-copy", ""
	saved := filepath.Join(spec.Dir, "saved")
	defer func() {
		twin.discard()
		_ = os.RemoveAll(spec.Dir)
	}()
	err := os.MkdirAll(saved, 0o700)
	want := "before"
	if forker, forks := r.machine.(hypervisor.Forker); err == nil && forks {
		spec.Memory, want = saved, "before\nbefore"
		_, err = forker.Snapshot(ctx, saved)
	} else if err == nil {
		err = r.whilePaused(ctx, func() error { return copier.CopyDisk(ctx, r.spec.Dir, saved) })
	}
	if err == nil {
		err = cmp.Or(r.expect(ctx, true, after, ""), copier.BranchDisk(ctx, saved, spec.Dir))
	}
	if err == nil {
		spec.Scratch, err = r.Backend.Scratch(ctx, spec.Dir, int64(r.diskGB)<<30)
	}
	if err == nil {
		err = twin.start(ctx, spec)
	}
	if err != nil {
		return err
	}
	return cmp.Or(
		os.RemoveAll(saved),
		twin.expect(ctx, true, readMarks+"; echo twin | tee /dev/shm/mark >/var/mark && sync", want),
		r.expect(ctx, true, readMarks, "after\nafter"),
	)
}

func (r *rig) whilePaused(ctx context.Context, do func() error) error {
	pauser, ok := r.machine.(hypervisor.Pauser)
	if !ok {
		return skip("the back end cannot pause")
	}
	if err := pauser.Pause(ctx); err != nil {
		return err
	}
	return errors.Join(do(), pauser.Resume(ctx))
}
