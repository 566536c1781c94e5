package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"belljar/app/checkpoint"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/hypervisor"
)

// Checkpoint saves the sandbox as it is, and leaves it so.
func (s *Sandbox) Checkpoint(ctx context.Context, caller *tokens.Caller, req client.CheckpointRequest) (client.Checkpoint, error) {
	name := strings.TrimSpace(req.Name)
	if err := s.m.admitCheckpoint(caller, name); err != nil {
		return client.Checkpoint{}, err
	}
	draft, err := s.capture(ctx)
	if err != nil {
		return client.Checkpoint{}, err
	}
	defer draft.Close()
	if draft.Name, draft.Taker = name, caller.ID; req.Pinned {
		draft.Pinned, draft.Pinner = true, caller.ID
	}
	s.m.checkpointing.Lock()
	defer s.m.checkpointing.Unlock()
	if err := s.m.admitCheckpoint(caller, name); err != nil {
		return client.Checkpoint{}, err
	}
	if err := s.publish(draft); err != nil {
		return client.Checkpoint{}, err
	}
	s.log.Info("checkpoint taken", "checkpoint", draft.ID, "bytes", draft.Bytes, "paused_ms", draft.PausedMS)
	s.noteLife(caller.Name, "Took the checkpoint "+draft.Name, draft.Note)
	s.m.announceCheckpoint(draft.Record)
	return draft.Checkpoint, nil
}

func (m *Manager) admitCheckpoint(caller *tokens.Caller, name string) error {
	config, all := m.settings.Latest(), m.checkpoints.List()
	const hint = "Delete one, or prune them with `belljar checkpoint prune`. Or the owner can raise the limit with `belljar config set`."
	if err := m.checkpoints.CheckName(name); err != nil {
		return err
	}
	if len(all) >= settings.Checkpoints.In(config) {
		return settings.Checkpoints.Refusal(config, fault.NoCapacity, "The number of checkpoints").WithHint(hint)
	}
	own := slices.DeleteFunc(all, func(rec checkpoint.Record) bool { return rec.Taker != caller.ID })
	if !caller.Owner && len(own) >= settings.CheckpointsPerToken.In(config) {
		return settings.CheckpointsPerToken.Refusal(config, fault.NoCapacity, "The number of this token's checkpoints").WithHint(hint)
	}
	return m.diskRoom(0)
}

// outline is what a checkpoint says of its sandbox.
func (r record) outline(id string) client.Checkpoint {
	return client.Checkpoint{
		ID: id, CreatedAt: time.Now().UTC(), Sandbox: r.ID, SandboxName: r.Name, Image: r.Image, ImageDigest: r.ImageDigest, OS: r.OS, Runtime: r.Runtime,
		CPUs: r.CPUs, MemoryMB: r.MemoryMB, DiskGB: r.DiskGB, Screen: client.Screen{Width: r.ScreenWidth, Height: r.ScreenHeight},
	}
}

// capture returns a draft of the sandbox as it is, which the caller closes. Unlike
// other changes, it is given up when ctx ends: that leaves nothing half done.
func (s *Sandbox) capture(ctx context.Context) (*checkpoint.Lease, error) {
	if s.booting() {
		return nil, bootingError(s.record().Name)
	}
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	draft, err := s.m.checkpoints.Draft()
	if err != nil {
		return nil, err
	}
	if err := s.fill(ctx, draft); err != nil {
		draft.Close()
		return nil, err
	}
	return draft, nil
}

// copiesDisks refuses a sandbox whose runtime can make no copy at all.
func (m *Manager) copiesDisks(rec record) error {
	b, err := m.launcher.Backend(rec.Runtime)
	if _, copies := b.(hypervisor.DiskCopier); err != nil || copies {
		return err
	}
	return fault.New(fault.Unsupported, "The runtime %s can copy neither a sandbox's memory nor its disk.", rec.Runtime).
		WithHint("Use the linux image, or a Windows disk of your own with `belljar image import`.")
}

// fill needs the turn.
func (s *Sandbox) fill(ctx context.Context, draft *checkpoint.Lease) error {
	ctx, done := s.untilHeld(ctx)
	defer done()
	ctx, cancel := withinSaveTime(ctx)
	defer cancel()
	r, rec, untaken := s.running(), s.record(), s.Untaken()
	if err := cmp.Or(context.Cause(ctx), s.notKeptFrom(ctx), s.m.copiesDisks(rec), s.m.diskRoom(0)); err != nil {
		return err
	}
	if rec.ImageDigest == "" {
		return fault.New(fault.NotReady, "Sandbox %s has never started, so there is nothing to copy.", rec.Name).WithHint("`belljar resume %s` starts it.", rec.Name)
	}
	if r != nil && !s.View().Suspended {
		s.settle(ctx, r)
	}
	unchanged, err := s.writeNotes(draft.Notes())
	if err != nil {
		return err
	}
	draft.Checkpoint, draft.Env, draft.Folders = rec.outline(draft.ID), rec.Env, rec.Grants.Folders
	draft.Launch = rec.Launch
	guest, err := s.copyMachine(ctx, r, draft)
	if err = cmp.Or(err, unchanged(), s.m.diskRoom(0)); err != nil {
		return err
	}
	if draft.Private = untaken.Err() != nil || guest.TakenOver; draft.Private && byAgent(ctx) {
		return fault.New(fault.NotReady, "Sandbox %s may still show what the owner did in it.", rec.Name).WithHint("Resume it, then try again.")
	}
	if draft.Memory {
		draft.Guest, err = json.Marshal(guest)
	}
	s.touch()
	return err
}

func (s *Sandbox) copyMachine(ctx context.Context, r *run, draft *checkpoint.Lease) (guest guestState, err error) {
	rec, launcher := s.record(), s.m.launcher
	copyDisk := func() error { return launcher.CopyDisk(ctx, rec.Runtime, s.dir(), draft.Machine()) }
	draft.Note = "The runtime " + rec.Runtime + " cannot copy memory, so this checkpoint holds only the disk, and its copies boot afresh."
	var halted time.Duration
	switch {
	case r != nil && r.machine.CanFork():
		draft.Memory, draft.Note = true, ""
		halted, err = r.machine.Snapshot(ctx, draft.Machine())
		guest = s.guestState(r)
	case r != nil && !s.View().Suspended:
		s.flush(ctx, r)
		halted, err = s.whilePaused(r, copyDisk)
	case rec.Saved != nil && slices.Contains(rec.Saved.Capabilities, "fork"):
		draft.Memory, draft.Note, guest = true, "", *rec.Saved
		if err = copyDisk(); err == nil {
			err = checkpoint.Link(ctx, s.memoryDir(), draft.Machine())
		}
	default:
		if r == nil && rec.Saved == nil {
			draft.Note = "The sandbox was stopped, so this checkpoint holds only the disk, and its copies boot afresh."
		}
		err = copyDisk()
	}
	draft.PausedMS = float64(halted.Microseconds()) / 1000
	return guest, err
}

// whilePaused holds calls up rather than ending them. It needs the turn.
func (s *Sandbox) whilePaused(r *run, work func() error) (halted time.Duration, err error) {
	began := time.Now()
	if err := r.machine.Pause(s.life); err != nil {
		return 0, err
	}
	err = cmp.Or(work(), r.machine.Resume(s.life))
	return time.Since(began), err
}

// originFolder holds a checkpoint's notes, from a fork or rollback until the Booted hooks have seen them.
const originFolder = "origin"

// Origin is the folder that the Copying hooks wrote, when Start says that the
// guest is a copy. It is empty if the checkpoint was imported.
func (s *Sandbox) Origin() string { return filepath.Join(s.dir(), originFolder) }

func (s *Sandbox) hasOrigin() bool {
	_, err := os.Stat(s.Origin())
	return err == nil
}

// writeNotes runs the Copying hooks. It needs the turn.
func (s *Sandbox) writeNotes(dir string) (unchanged func() error, err error) {
	if s.hasOrigin() { // The hooks have yet to hear of this disk.
		return func() error { return nil }, checkpoint.Link(s.life, s.Origin(), dir)
	}
	var checks []func() error
	for _, h := range s.m.hooks {
		if h.Copying == nil {
			continue
		}
		check, err := h.Copying(s, dir)
		if err != nil {
			return nil, err
		}
		checks = append(checks, check)
	}
	return func() (err error) {
		for _, check := range checks {
			err = errors.Join(err, check())
		}
		return err
	}, nil
}

// branch makes dir the folder of a sandbox whose disk starts as the checkpoint's.
func (m *Manager) branch(ctx context.Context, from *checkpoint.Lease, dir string) error {
	notes := filepath.Join(dir, originFolder)
	if err := os.MkdirAll(notes, 0o700); err != nil {
		return home.WriteFailure(err)
	}
	if err := checkpoint.Link(ctx, from.Notes(), notes); err != nil {
		return err
	}
	return m.launcher.BranchDisk(ctx, from.Runtime, from.Machine(), dir)
}

// memoryOf lends a checkpoint's memory to one boot.
func memoryOf(from *checkpoint.Lease) *memory {
	mem := &memory{dir: from.Machine(), done: from.Again().Close}
	if json.Unmarshal(from.Guest, &mem.guest) != nil {
		mem.guest = guestState{TakenOver: true} // An import's programs may be frozen.
	}
	return mem
}
