package process

import (
	"context"
	"sync"
	"time"

	"belljar/guest/wire"
)

// freezeGrace bounds the wait for processes to halt. One that is still in a
// system call by then halts before it runs any code of its own.
const freezeGrace = 2 * time.Second

// freezer halts a group of jobs. The owner's jobs have one that is never set.
type freezer struct {
	group Group

	// mu is held for reading while a job starts: a start inside a frozen group
	// would not return, and would halt the whole agent with it.
	mu     sync.RWMutex
	thawed chan struct{} // nil unless frozen
	since  time.Time
	total  time.Duration // of the freezes that are over
}

func (r *Runner) freezerOf(owner bool) *freezer {
	if owner {
		return &r.owners
	}
	return &r.agents
}

// Freeze serves wire.OpFreeze.
func (r *Runner) Freeze(ctx context.Context, req wire.Freeze) error {
	if err := r.agents.set(req.Frozen); err != nil || !req.Frozen {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, freezeGrace)
	defer cancel()
	agentJobs.awaitFrozen(ctx)
	return nil
}

func (f *freezer) set(frozen bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if frozen == (f.thawed != nil) {
		return nil
	}
	if err := f.group.freeze(frozen); err != nil {
		return err
	}
	if frozen {
		f.thawed, f.since = make(chan struct{}), time.Now()
		return nil
	}
	close(f.thawed)
	f.thawed, f.total = nil, f.total+time.Since(f.since)
	return nil
}

func (f *freezer) state() (thawed <-chan struct{}, total time.Duration) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.thawed, f.total
}

func (f *freezer) frozen() bool {
	thawed, _ := f.state()
	return thawed != nil
}

func (f *freezer) start(job func() error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.thawed != nil {
		return wire.Errorf(wire.NotReady, "The owner is taking the sandbox over.")
	}
	return job()
}

// sleep waits for d of time that is not frozen, and reports false if ctx ends first.
func (f *freezer) sleep(ctx context.Context, d time.Duration) bool {
	began := time.Now()
	_, before := f.state()
	for ctx.Err() == nil {
		var due <-chan time.Time
		thawed, total := f.state()
		if thawed == nil {
			left := d + total - before - time.Since(began)
			if left <= 0 {
				return true
			}
			due = time.After(left)
		}
		select {
		case <-thawed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return false
}
