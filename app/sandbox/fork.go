package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"belljar/app/checkpoint"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// checkpointPrefix tells a checkpoint from a sandbox of the same name.
const checkpointPrefix = "checkpoint:"

// origin is what forks are made from.
type origin struct {
	*checkpoint.Lease
	// live is set if it was taken for these forks alone.
	live *Sandbox
}

func (o *origin) source(m *Manager) source {
	if o.live != nil {
		return o.live.source()
	}
	return m.sourceOf(o.Record)
}

// Fork makes copies of the checkpoint or sandbox that from names. each hears of
// every one, from any goroutine, when it is ready or has failed. An error means
// that none was begun.
func (m *Manager) Fork(ctx context.Context, caller *tokens.Caller, from string, req client.ForkRequest, each func(index int, s *Sandbox, err error)) error {
	count, order := cmp.Or(req.Count, 1), Order{Caller: caller}
	if req.Sandbox != nil {
		order.Request = tidy(*req.Sandbox)
	}
	if order.Request.From != "" {
		return fault.New(fault.Invalid, "The route says what is copied, so sandbox.from cannot be set.").WithHint("Leave it out.")
	}
	if err := cmp.Or(atLeast("count", count, 1), settings.Forks.Check(m.settings.Latest(), "The number of forks", count)); err != nil {
		return err
	}
	order.Request.From = from
	numbered := func(index int) Order {
		one := order
		if count > 1 && one.Request.Name != "" {
			one.Request.Name = fmt.Sprintf("%s-%d", one.Request.Name, index+1)
		}
		return one
	}
	var err error
	if order.origin, err = m.openOrigin(ctx, numbered(count-1)); err != nil {
		return err
	}
	defer order.origin.Close()
	// A few at a time: the first is ready sooner, and the last no later.
	var forks errgroup.Group
	forks.SetLimit(max(runtime.NumCPU(), 2))
	for index := range count {
		forks.Go(func() error {
			s, err := m.Create(ctx, numbered(index))
			each(index, s, err)
			return nil
		})
	}
	return forks.Wait()
}

// placeCopy is place for an order that names what to copy.
func (m *Manager) placeCopy(ctx context.Context, order Order) (s *Sandbox, fresh bool, err error) {
	// A retry takes no second copy, and does not need the source to be there still.
	if s, err := m.earlierTry(order); s != nil || err != nil {
		return s, false, err
	}
	if order.origin, err = m.openOrigin(ctx, order); err != nil {
		return nil, false, err
	}
	defer order.origin.Close()
	return m.place(ctx, order)
}

func (m *Manager) earlierTry(order Order) (*Sandbox, error) {
	key, request := order.retry()
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.retry(key, request)
}

// openOrigin refuses a bad order before a sandbox is copied for it.
func (m *Manager) openOrigin(ctx context.Context, order Order) (*origin, error) {
	config, err := m.settings.Current()
	if err != nil {
		return nil, err
	}
	o, err := m.findOrigin(order.Caller, order.Request.From)
	if err != nil {
		return nil, err
	}
	order.origin = o
	if _, _, err := m.describe(ctx, order, config); err != nil {
		if o.live == nil {
			o.Close()
		}
		return nil, err
	}
	if o.live == nil {
		return o, nil
	}
	ctx, leave := o.live.Access(ctx, order.Caller)
	defer leave()
	if o.Lease, err = o.live.capture(ctx); err != nil {
		return nil, err
	}
	o.Name = o.SandboxName
	return o, nil
}

// findOrigin returns a sandbox's origin as an outline with no files.
func (m *Manager) findOrigin(caller *tokens.Caller, ref string) (*origin, error) {
	s, noSandbox := m.Find(caller, ref)
	_, noCheckpoint := m.FindCheckpoint(caller, ref)
	switch {
	case noSandbox == nil && noCheckpoint == nil:
		return nil, fault.New(fault.Ambiguous, "Both a sandbox and a checkpoint are named %s.", s.record().Name).
			WithHint("Put local: before the name for the sandbox, or %s for the checkpoint.", checkpointPrefix)
	case noSandbox == nil:
		rec := s.record()
		outline := checkpoint.Record{Checkpoint: rec.outline(""), Env: rec.Env, Launch: rec.Launch}
		outline.Name = rec.Name
		return &origin{Lease: &checkpoint.Lease{Record: outline}, live: s}, nil
	case noCheckpoint == nil:
		lease, err := m.LendCheckpoint(caller, ref)
		return &origin{Lease: lease}, err
	case strings.HasPrefix(keyword(ref), checkpointPrefix):
		return nil, checkpoint.NotFound(strings.TrimSpace(ref)[len(checkpointPrefix):])
	case fault.Is(noSandbox, fault.Ambiguous):
		return nil, noSandbox
	}
	return nil, fault.New(fault.NotFound, "There is no checkpoint or sandbox %.100q.", ref).
		WithHint("`belljar checkpoint ls` and `belljar ls` list those that you can use.")
}

// shape gives a fork's request what its origin decides.
func (o *origin) shape(req client.CreateRequest) (client.CreateRequest, error) {
	if o == nil {
		return req, nil
	}
	var differs string
	switch resized := cmp.Or(req.CPUs, o.CPUs) != o.CPUs || cmp.Or(req.MemoryMB, o.MemoryMB) != o.MemoryMB || cmp.Or(req.DiskGB, o.DiskGB) != o.DiskGB; {
	case req.Image != "" && req.Image != o.Image:
		differs = "image"
	case req.Runtime != "" && req.Runtime != "auto" && req.Runtime != o.Runtime:
		differs = "runtime"
	case req.Screen != nil && *req.Screen != o.Screen:
		differs = "screen"
	case req.DiskGB > 0 && req.DiskGB < o.DiskGB:
		return req, fault.New(fault.Invalid, "A disk can only grow, and that of %s has %d GiB.", o.Name, o.DiskGB)
	case resized && o.restores(req):
		return req, fault.New(fault.Invalid, "A copy that keeps the running programs of %s has its cpus, memory_mb and disk_gb.", o.Name).
			WithHint("Leave them out, or set cold to boot the copy afresh from its disk.")
	}
	if differs != "" {
		return req, fault.New(fault.Invalid, "A copy has the %s of %s.", differs, o.Name).WithHint("Leave %s out.", differs)
	}
	req.Image, req.Runtime, req.Screen = o.Image, o.Runtime, new(o.Screen)
	req.CPUs, req.MemoryMB, req.DiskGB = cmp.Or(req.CPUs, o.CPUs), cmp.Or(req.MemoryMB, o.MemoryMB), cmp.Or(req.DiskGB, o.DiskGB)
	req.Env = merged(o.Env, req.Env)
	return req, nil
}

// restores reports whether a fork goes on from saved memory.
func (o *origin) restores(req client.CreateRequest) bool { return o != nil && o.Memory && !req.Cold }

// mark makes a new record that of a fork.
func (o *origin) mark(rec *record, req client.CreateRequest) {
	if o == nil {
		return
	}
	if rec.From, rec.ImageDigest, rec.OS = o.Name, o.ImageDigest, o.OS; o.live == nil {
		rec.FromCheckpoint = o.ID
	}
	if !o.Memory && !req.Cold {
		rec.Notice = "It is a copy of the disk alone, so it booted afresh, without the programs and windows of " + o.Name + "."
	}
}

// furnish gives a fork its disk before it has a record, so a crash leaves only an
// orphan. undo is for when the fork is refused.
func (m *Manager) furnish(ctx context.Context, o *origin, id string) (undo func(), err error) {
	if o == nil {
		return func() {}, nil
	}
	dir := m.dirOf(id)
	return func() { _ = home.RemoveAll(dir) }, m.branch(ctx, o.Lease, dir) // If it stays, the next start removes it.
}

// bear hands a new fork its memory, and puts it on both timelines.
func (o *origin) bear(s *Sandbox, order Order) {
	if o == nil {
		return
	}
	if o.restores(order.Request) {
		s.memory = memoryOf(o.Lease)
	}
	what := "the checkpoint " + o.Name
	if o.live != nil {
		what = "the sandbox " + o.Name
	}
	rec := s.record()
	s.noteLife(order.Caller.Name, "Forked from "+what, rec.Notice)
	if parent := o.source(s.m).listed; parent != nil && parent.life.Err() == nil {
		parent.noteLife(order.Caller.Name, fmt.Sprintf("Forked %s as %s", what, rec.Name), "")
	}
}
