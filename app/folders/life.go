package folders

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/machine"
	"belljar/app/pause"
	"belljar/app/sandbox"
	"belljar/app/settings"
)

// Hooks are the keeper's part in the life of sandboxes.
func (k *Keeper) Hooks() sandbox.Hooks {
	return sandbox.Hooks{
		Admit: func(_ context.Context, grants *sandbox.Grants) (err error) {
			grants.Folders, err = k.Admit(grants.Folders)
			return err
		},
		Opened: k.opened, Booted: k.booted, Stopping: k.stopping, Gone: k.gone, Settling: k.settling,
		Copying: func(s *sandbox.Sandbox, dir string) (check func() error, err error) {
			err = k.With(s.ID(), func(h *Holding) (err error) {
				check, err = h.writeBaseline(s.ID(), dir)
				return err
			})
			return check, err
		},
		Rewinding: func(s *sandbox.Sandbox) error { return k.With(s.ID(), (*Holding).mayRewind) },
	}
}

func guestOf(s *sandbox.Sandbox, m *machine.Machine, progress func(client.Progress)) Guest {
	return Guest{Link: m.Guest(), Durable: s.View().Persistent, Progress: progress}
}

// booted copies in the folders that the guest's disk does not have yet.
func (k *Keeper) booted(ctx context.Context, s *sandbox.Sandbox, m *machine.Machine) error {
	return k.withLease(s.ID(), func(l *lease, h *Holding) error {
		l.unfollow()
		if s.Start().Copy {
			if err := k.rewind(ctx, s, h); err != nil {
				return err
			}
		}
		// The boot's own percentage is near its end, and never goes back.
		guest := guestOf(s, m, func(p client.Progress) {
			s.Report(client.Progress{Step: fmt.Sprintf("%s (%d%%)", p.Step, p.Percent/10*10), Percent: 95 + p.Percent/20})
		})
		for _, folder := range s.Grants().Folders {
			if slices.ContainsFunc(h.Folders().Folders, func(f client.SharedFolder) bool { return f.Path == folder.Path }) {
				continue
			}
			if _, err := h.Share(ctx, guest, folder); err != nil {
				return err
			}
		}
		following, stop := context.WithCancel(ctx)
		done := make(chan struct{})
		l.unfollow = func() { stop(); <-done }
		go func() {
			defer close(done)
			// The first comparison covers everything, so it can wait for the sandbox's first steps.
			if pause.For(following, time.Second) == nil {
				h.Follow(following, guest.Link)
			}
		}()
		return nil
	})
}

func (k *Keeper) stopping(s *sandbox.Sandbox, m *machine.Machine) {
	err := k.withLease(s.ID(), func(l *lease, h *Holding) error {
		l.unfollow()
		return h.Flush(m.Guest())
	})
	if err != nil {
		k.Log.Warn("cannot hold a sandbox's last changes", "sandbox", s.ID(), "error", err)
	}
}

// settling lets a sandbox be reviewed while it is saved, and deleted without waking it.
func (k *Keeper) settling(ctx context.Context, s *sandbox.Sandbox, m *machine.Machine) (settled bool) {
	err := k.With(s.ID(), func(h *Holding) error {
		err := h.syncLast(ctx, m.Guest(), "was saved")
		settled = err == nil && !h.lacksCommits()
		return err
	})
	if err != nil {
		k.Log.Warn("cannot hold a sandbox's latest changes", "sandbox", s.ID(), "error", err)
	}
	return settled
}

// lacksCommits reports whether git could not be asked, as during a takeover.
func (h *Holding) lacksCommits() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.Areas {
		for _, r := range a.Repos {
			if r.Stale {
				return true
			}
		}
	}
	return false
}

// Flush is the last Sync before a guest stops.
func (h *Holding) Flush(link *guestlink.Link) error {
	h.flushing.Store(true)
	defer h.flushing.Store(false)
	return h.syncLast(context.Background(), link, "stopped")
}

func (h *Holding) syncLast(ctx context.Context, link *guestlink.Link, before string) error {
	failure := h.syncInTime(ctx, link)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range h.Areas {
		if failure != nil && !a.ReadOnly && !a.isDownloads() && !a.Detached {
			a.Trouble = "The last comparison before the sandbox " + before + " failed. " + inWords(failure)
		}
	}
	return cmp.Or(h.save(), failure)
}

func (h *Holding) syncInTime(ctx context.Context, link *guestlink.Link) error {
	config := h.config()
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(settings.FlushS.In(config))*time.Second,
		settings.FlushS.Refusal(config, fault.GuestFailed, "The wait for the sandbox's changes"))
	defer cancel()
	return h.Sync(ctx, link)
}

// withGuest lends the holding area of a sandbox that is ready, and its guest.
func (k *Keeper) withGuest(ctx context.Context, s *sandbox.Sandbox, progress func(client.Progress), work func(context.Context, *Holding, Guest) error) error {
	use, err := s.Use(ctx)
	if err != nil {
		return err
	}
	defer use.Close()
	return use.Explain(k.With(s.ID(), func(h *Holding) error { return work(use.Context(), h, guestOf(s, use.Machine, progress)) }))
}

// Share copies one more folder into a running sandbox, and adds it to its grants.
func (k *Keeper) Share(ctx context.Context, s *sandbox.Sandbox, folder client.Folder, progress func(client.Progress)) (shared client.SharedFolder, err error) {
	err = k.withGuest(ctx, s, progress, func(ctx context.Context, h *Holding, guest Guest) (err error) {
		if shared, err = h.Share(ctx, guest, folder); err != nil {
			return err
		}
		return s.UpdateGrants(func(grants *sandbox.Grants) { grants.Folders = append(grants.Folders, shared.Folder) })
	})
	return shared, err
}

// Grant is Share as the answer to an approval.
func (k *Keeper) Grant(ctx context.Context, s *sandbox.Sandbox, folder client.Folder) (client.Folder, error) {
	shared, err := k.Share(ctx, s, folder, func(client.Progress) {})
	return shared.Folder, err
}

// Refresh copies the host's later edits into a running sandbox.
func (k *Keeper) Refresh(ctx context.Context, s *sandbox.Sandbox, progress func(client.Progress)) (list client.FolderList, err error) {
	err = k.withGuest(ctx, s, progress, func(ctx context.Context, h *Holding, guest Guest) (err error) {
		list, err = h.Refresh(ctx, guest)
		return err
	})
	return list, err
}

// CatchUp compares a sandbox's copies now. It fails unless the sandbox runs.
func (k *Keeper) CatchUp(ctx context.Context, s *sandbox.Sandbox) error {
	return k.withGuest(ctx, s, nil, func(ctx context.Context, h *Holding, guest Guest) error { return h.syncInTime(ctx, guest.Link) })
}
