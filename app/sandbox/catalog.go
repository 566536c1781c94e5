package sandbox

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"belljar/app/checkpoint"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// visible returns the caller's checkpoints, oldest first: those of the sandbox
// with this ID or name, which may be deleted, or all if ref is empty.
func (m *Manager) visible(caller *tokens.Caller, ref string) []checkpoint.Record {
	ref = strings.TrimSpace(ref)
	if s, err := m.Find(caller, ref); err == nil {
		ref = s.id
	}
	return slices.DeleteFunc(m.checkpoints.List(), func(rec checkpoint.Record) bool {
		return ref != "" && !strings.EqualFold(ref, rec.Sandbox) && !strings.EqualFold(ref, rec.SandboxName) || !m.sourceOf(rec).shows(rec, caller)
	})
}

// Checkpoints lists the checkpoints that the caller may see, of one sandbox or of all.
func (m *Manager) Checkpoints(caller *tokens.Caller, sandboxRef string) client.CheckpointList {
	list := client.CheckpointList{Checkpoints: []client.Checkpoint{}, Warnings: []string{}}
	for _, rec := range m.visible(caller, sandboxRef) {
		list.Checkpoints = append(list.Checkpoints, rec.Checkpoint)
	}
	if caller.Owner {
		list.Warnings = append(list.Warnings, m.checkpoints.Warnings...)
	}
	return list
}

// FindCheckpoint returns the checkpoint with this ID or name. One that the caller
// may not see is not found.
func (m *Manager) FindCheckpoint(caller *tokens.Caller, ref string) (checkpoint.Record, error) {
	want := strings.TrimPrefix(keyword(ref), checkpointPrefix)
	for _, rec := range m.checkpoints.List() {
		if (rec.ID == want || strings.EqualFold(rec.Name, want)) && m.sourceOf(rec).shows(rec, caller) {
			return rec, nil
		}
	}
	return checkpoint.Record{}, checkpoint.NotFound(ref)
}

// LendCheckpoint returns the files of a checkpoint that the caller may use now.
func (m *Manager) LendCheckpoint(caller *tokens.Caller, ref string) (*checkpoint.Lease, error) {
	rec, err := m.FindCheckpoint(caller, ref)
	if err != nil {
		return nil, err
	}
	if err := m.sourceOf(rec).lends(rec, caller); err != nil {
		return nil, err
	}
	return m.checkpoints.Lend(rec.ID)
}

func (m *Manager) announceCheckpoint(rec checkpoint.Record) {
	then := m.sourceOf(rec)
	m.events.Publish(client.Event{Type: client.EventCheckpoint}, func(c *tokens.Caller) bool { return then.shows(rec, c) })
}

// mayChange keeps an agent from the checkpoints that are another's way back.
func (m *Manager) mayChange(caller *tokens.Caller, rec checkpoint.Record) error {
	if !caller.Owner && rec.Taker != caller.ID {
		return fault.New(fault.Forbidden, "Checkpoint %s was taken with another token.", rec.Name).WithHint("Only that token and the owner can change or delete it.")
	}
	return m.sourceOf(rec).lends(rec, caller)
}

// UpdateCheckpoint pins or unpins a checkpoint.
func (m *Manager) UpdateCheckpoint(caller *tokens.Caller, ref string, req client.CheckpointUpdate) (client.Checkpoint, error) {
	rec, err := m.FindCheckpoint(caller, ref)
	if err != nil || req.Pinned == nil {
		return rec.Checkpoint, err
	}
	if err := m.mayChange(caller, rec); err != nil {
		return client.Checkpoint{}, err
	}
	rec, err = m.checkpoints.Update(rec.ID, func(rec *checkpoint.Record) error {
		if !caller.Owner && rec.Pinned && rec.Pinner != caller.ID {
			return fault.New(fault.Forbidden, "The owner has pinned checkpoint %s.", rec.Name)
		}
		rec.Pinned, rec.Pinner = *req.Pinned, caller.ID
		return nil
	})
	if err == nil {
		m.announceCheckpoint(rec)
	}
	return rec.Checkpoint, err
}

// DeleteCheckpoint deletes one that is not pinned. Its forks go on.
func (m *Manager) DeleteCheckpoint(caller *tokens.Caller, ref string) error {
	rec, err := m.FindCheckpoint(caller, ref)
	if err != nil {
		return err
	}
	if err := m.mayChange(caller, rec); err != nil {
		return err
	}
	if err := m.checkpoints.Remove(rec.ID); err != nil {
		return err
	}
	if s := m.sourceOf(rec).listed; s != nil {
		s.noteLife(caller.Name, "Deleted the checkpoint "+rec.Name, "")
	}
	m.announceCheckpoint(rec)
	m.sources.tidy()
	return nil
}

// PruneCheckpoints deletes those that are not pinned and that the caller may delete.
func (m *Manager) PruneCheckpoints(caller *tokens.Caller, req client.PruneRequest) (client.Pruned, error) {
	pruned := client.Pruned{Deleted: []client.Checkpoint{}}
	if err := cmp.Or(checkSeconds("older_than_s", req.OlderThanS), atLeast("keep", req.Keep, 0)); err != nil {
		return pruned, err
	}
	newer := map[string]int{}
	for _, rec := range slices.Backward(m.visible(caller, req.Sandbox)) {
		if rec.Pinned || m.mayChange(caller, rec) != nil {
			continue
		}
		family := cmp.Or(rec.Sandbox, rec.SandboxName)
		if newer[family]++; newer[family] <= req.Keep || req.OlderThanS > 0 && time.Since(rec.CreatedAt) < seconds(req.OlderThanS) {
			continue
		}
		if !req.DryRun {
			// One may have been pinned or deleted meanwhile.
			if err := m.DeleteCheckpoint(caller, rec.ID); fault.Is(err, fault.Conflict) || fault.Is(err, fault.NotFound) {
				continue
			} else if err != nil {
				return pruned, err
			}
		}
		pruned.Deleted, pruned.Bytes = slices.Insert(pruned.Deleted, 0, rec.Checkpoint), pruned.Bytes+rec.Bytes
	}
	return pruned, nil
}

// ImportCheckpoint adds an exported checkpoint, for the owner alone. It has no
// source, so its forks get the grants of any new sandbox.
func (m *Manager) ImportCheckpoint(ctx context.Context, caller *tokens.Caller, name string, archive io.Reader) (client.Checkpoint, error) {
	name, config := strings.TrimSpace(name), m.settings.Latest()
	if err := m.admitCheckpoint(caller, name); err != nil {
		return client.Checkpoint{}, err
	}
	draft, err := m.checkpoints.Draft()
	if err != nil {
		return client.Checkpoint{}, err
	}
	defer draft.Close()
	const step = 64 << 20
	var allowed int64
	err = draft.Import(archive, checkpoint.Intake{
		Admit: func(rec *checkpoint.Record) error {
			rec.Name, rec.Taker = cmp.Or(name, rec.Name), caller.ID
			_, err := m.launcher.Backend(rec.Runtime)
			return cmp.Or(err, m.checkpoints.CheckName(rec.Name), checkSize(rec.CPUs, rec.MemoryMB, rec.DiskGB, config), checkEnv(rec.Env, config), checkLaunch(rec.Launch, config),
				checkScreenSide("screen.width", rec.Screen.Width, config), checkScreenSide("screen.height", rec.Screen.Height, config), checkDisk(rec.DiskGB))
		},
		Room: func(bytes int64) error {
			if bytes > int64(settings.ImportMB.In(config))<<20 {
				return settings.ImportMB.Exceeded(config, "The checkpoint's size in MiB")
			}
			if bytes <= allowed {
				return context.Cause(ctx)
			}
			allowed += step
			return m.diskRoom(step)
		},
	})
	if err != nil {
		return client.Checkpoint{}, err
	}
	if !draft.Memory {
		draft.Note = "It was exported with only its disk, so its copies boot afresh."
	}
	m.checkpointing.Lock()
	defer m.checkpointing.Unlock()
	if err := m.admitCheckpoint(caller, draft.Name); err != nil {
		return client.Checkpoint{}, err
	}
	if err := draft.Publish(); err != nil {
		return client.Checkpoint{}, err
	}
	m.announceCheckpoint(draft.Record)
	return draft.Checkpoint, nil
}

func checkDisk(diskGB int) error {
	if diskGB <= maxDiskGB {
		return nil
	}
	return fault.New(fault.Invalid, "disk_gb must be at most %d, not %d.", maxDiskGB, diskGB)
}
