package sandbox

import (
	"context"
	"slices"
	"time"

	"belljar/app/fault"
)

// maxTracked bounds the memory that a guest can pin by calling every command
// running. The newest are kept, and one is enough to hold off expiry.
const maxTracked = 1024

// background is the commands of a run that were not yet seen to end.
type background struct {
	ids       []string
	unchecked time.Duration
	checking  bool
}

// Background holds off idle expiry for as long as the guest's background
// process with this ID runs, across suspends.
func (u *Use) Background(id string) {
	m, commands := u.sandbox.m, &u.run.commands
	m.mu.Lock()
	defer m.mu.Unlock()
	if u.sandbox.rec.IdleS > 0 {
		commands.ids = append(commands.ids[max(len(commands.ids)-maxTracked+1, 0):], id)
	}
}

// checkCommands asks the guest about its background commands ten times in each
// idle period. It needs m.mu.
func (s *Sandbox) checkCommands(awake time.Duration) {
	r := s.run
	if r == nil || r.suspended || len(r.commands.ids) == 0 || r.commands.checking {
		return
	}
	if r.commands.unchecked += awake; r.commands.unchecked < seconds(s.rec.IdleS)/10 {
		return
	}
	r.commands.unchecked, r.commands.checking = 0, true
	ctx, ids := r.usable, slices.Clone(r.commands.ids)
	s.m.work.Go(func() {
		ended := r.endedOf(ctx, ids)
		s.m.mu.Lock()
		defer s.m.mu.Unlock()
		r.commands.ids = slices.DeleteFunc(r.commands.ids, func(id string) bool { return slices.Contains(ended, id) })
		r.commands.checking = false
	})
}

// endedOf returns the commands up to the first that may still be running.
func (r *run) endedOf(ctx context.Context, ids []string) []string {
	ctx, cancel := context.WithTimeout(ctx, controlTimeout)
	defer cancel()
	for i, id := range ids {
		process, err := r.machine.Guest().Process(ctx, id, 1)
		if ended := fault.Is(err, fault.NotFound) || err == nil && !process.Running; !ended {
			return ids[:i]
		}
	}
	return ids
}
