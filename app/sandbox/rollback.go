package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/checkpoint"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/tokens"
)

// A rollback builds a new folder beside the sandbox's, and swaps the two.
const (
	nextSuffix = ".next"
	pastSuffix = ".past"
)

// Rollback puts the memory and the disk back as they were at a checkpoint of this
// sandbox, or at the one that it was forked from. The grants and the timeline stay.
func (s *Sandbox) Rollback(ctx context.Context, caller *tokens.Caller, ref string) error {
	if strings.TrimSpace(ref) == "" {
		return fault.New(fault.Invalid, "The request names no checkpoint.").WithHint("`belljar checkpoint ls %s` lists them.", s.record().Name)
	}
	return s.unlessBooting(ctx, func() error {
		if err := s.notKeptFrom(ctx); err != nil {
			return err
		}
		to, err := s.m.LendCheckpoint(caller, ref)
		if err != nil {
			return err
		}
		defer to.Close()
		// Another's files would come within reach of this one's grants.
		if rec := s.record(); to.Sandbox != s.id && to.ID != rec.FromCheckpoint {
			return fault.New(fault.Invalid, "Checkpoint %s is not one of sandbox %s.", to.Name, rec.Name).
				WithHint("`belljar fork %s` makes a new sandbox from it.", to.Name)
		}
		if !caller.Owner && slices.ContainsFunc(s.Grants().Folders, to.Lacks) {
			return fault.New(fault.Forbidden, "A folder was shared after checkpoint %s, and would have to be copied in afresh.", to.Name).
				WithHint("Only the owner can roll back that far. You can fork it, without that folder.")
		}
		return s.rollBack(to, caller)
	})
}

// rollBack refuses what it can while the guest is still untouched. It needs the turn.
func (s *Sandbox) rollBack(to *checkpoint.Lease, caller *tokens.Caller) error {
	next, r := s.record(), s.running()
	next.CPUs, next.MemoryMB, next.DiskGB = to.CPUs, to.MemoryMB, to.DiskGB
	next.ScreenWidth, next.ScreenHeight = to.Screen.Width, to.Screen.Height
	config, err := s.m.settings.Current()
	if err != nil {
		return err
	}
	if _, err := s.m.launcher.Plan(s.life, planRequest(next, config), func(client.Progress) {}); err != nil {
		return err
	}
	defer func() { _ = s.m.finishRollback(s.id) }() // It logs its failure, and the next start tries again.
	if err := cmp.Or(s.mayRewind(), s.m.finishRollback(s.id)); err != nil {
		return err
	}
	if err := s.m.branch(s.life, to, s.dir()+nextSuffix); err != nil {
		return err
	}
	// On a full disk it is this that fails, and not the swap.
	if err := next.storeIn(s.dir() + nextSuffix); err != nil {
		return err
	}
	claim, err := s.m.claimFor(next, to.Memory, 0)
	if err != nil {
		return err
	}
	held := caller.Owner && next.Held // An alert that comes from here on still holds it.
	if r != nil {
		s.change(func() { s.run, s.phase, s.progress = nil, client.Provisioning, &client.Progress{Step: "Rolling back"} })
		s.beforeStop(r, fault.New(fault.NotReady, "Sandbox %s is being rolled back.", next.Name).WithHint("Wait until its phase is ready."))
		s.flush(s.life, r) // After a crash before the swap, this is the disk that boots.
		r.machine.Kill()
	}
	s.lastWords()
	err = s.swap(func(rec *record) {
		next.giveSize(rec)
		if rec.Saved, rec.StopReason, rec.Failed, rec.Notice = nil, "", false, to.Note; held {
			rec.release()
		}
	})
	if err != nil {
		s.m.capacity.release(s.id)
		if v := s.View(); v.Phase != client.Stopped && !v.Saved && s.life.Err() == nil {
			s.failed(fault.From(err))
		}
		return err
	}
	s.noteLife(s.asker, "Rolled back to the checkpoint "+to.Name, to.Note)
	if to.Memory {
		s.memory = memoryOf(to)
	}
	return s.boot(claim)
}

// swap puts the new folder, with the record as edit leaves it, in the old one's place.
func (s *Sandbox) swap(edit func(*record)) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.life.Err() != nil {
		return s.ended()
	}
	rec, dir := s.record(), s.dir()
	edit(&rec)
	if err := s.writeIn(dir+nextSuffix, rec); err != nil {
		return err
	}
	if err := rename(dir, dir+pastSuffix); err != nil {
		return home.WriteFailure(err)
	}
	if err := rename(dir+nextSuffix, dir); err != nil {
		return home.WriteFailure(errors.Join(err, rename(dir+pastSuffix, dir)))
	}
	s.change(func() {
		s.rec, s.failure, s.phase, s.progress = rec, nil, client.Provisioning, &client.Progress{Step: "Rolling back"}
	})
	return nil
}

func rename(from, to string) error {
	return home.Patiently(func() error { return os.Rename(from, to) })
}

// finishRollback removes what a rollback left. One that was cut short between its
// two renames is taken back.
func (m *Manager) finishRollback(id string) error {
	dir := m.dirOf(id)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := rename(dir+pastSuffix, dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return home.WriteFailure(err)
		}
	}
	if err := errors.Join(home.RemoveAll(dir+nextSuffix), home.RemoveAll(dir+pastSuffix)); err != nil {
		m.log.Warn("cannot remove what a rollback left", "sandbox", id, "error", err)
		return home.WriteFailure(err)
	}
	return nil
}

// finishRollbacks runs before the sandboxes are read.
func (m *Manager) finishRollbacks() error {
	entries, err := os.ReadDir(m.dir)
	for _, entry := range entries {
		suffix := filepath.Ext(entry.Name())
		if id := strings.TrimSuffix(entry.Name(), suffix); validID.MatchString(id) && (suffix == nextSuffix || suffix == pastSuffix) {
			if err := m.finishRollback(id); err != nil {
				m.warn(entry.Name(), "is left over and cannot be removed", err, "Delete it by hand.")
			}
		}
	}
	return err
}
