package sandbox

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/launch"
	"belljar/app/machine"
	"belljar/app/pause"
	"belljar/app/settings"
	"belljar/app/warm"
)

const (
	// refillDelay leaves the processors to a sandbox that was just taken, for its first steps.
	refillDelay = time.Second
	// longestRetry bounds the wait between tries that keep failing.
	longestRetry = 5 * time.Minute
)

// shape is what a machine must have to serve as a sandbox's.
type shape struct {
	image, runtime string
	cpus           int
	size           size
	screen         client.Screen
	persistent     bool
}

func (r record) shape() shape {
	return shape{r.storedImage(), r.Runtime, r.CPUs, r.size(), client.Screen{Width: r.ScreenWidth, Height: r.ScreenHeight}, r.Persistent}
}

// standby is a running machine that no sandbox has had. It holds nothing of a
// user's and reaches nothing. Its folder has the ID of the sandbox that it will
// be and no record, so the next start removes it.
type standby struct {
	m       *Manager
	id      string
	shape   shape
	key     string
	started string
	room    *Reservation
	machine *machine.Machine
}

func (b *standby) sound() bool { return b.machine.Guest().Err() == nil }

// discard does nothing to a nil standby.
func (b *standby) discard() {
	if b == nil {
		return
	}
	if b.machine != nil {
		b.machine.Kill()
	}
	if err := home.RemoveAll(filepath.Join(b.m.dir, b.id)); err != nil {
		b.m.log.Warn("cannot remove an unused machine's files", "sandbox", b.id, "error", err)
	}
	b.room.Release()
}

// shelf keeps standbys of one kind: the spare, or a pool's.
type shelf struct {
	m *Manager
	// started is what its sandboxes say of their start.
	started string
	end     context.CancelFunc
	done    chan struct{}
	poked   chan struct{}

	// The rest is guarded by the stock's mu.

	// request says what the machines are.
	request client.CreateRequest
	// wanted says how many there should be.
	wanted func(*shelf, *settings.Config) int
	ready  []*standby
	// asked has the times of the latest requests, oldest first.
	asked   []time.Time
	problem string
}

// newShelf needs the stock's mu.
func (m *Manager) newShelf(started string, request client.CreateRequest, wanted func(*shelf, *settings.Config) int) *shelf {
	ctx, end := context.WithCancel(m.stock.life)
	sh := &shelf{m: m, started: started, request: request, wanted: wanted, end: end, done: make(chan struct{}), poked: make(chan struct{}, 1)}
	m.work.Go(func() {
		defer close(sh.done)
		sh.tend(ctx)
		sh.keepOnly(0, "")
	})
	return sh
}

// demand counts the requests of a period up to now. It needs the stock's mu.
func (sh *shelf) demand(period time.Duration) int {
	sh.asked = slices.DeleteFunc(sh.asked, func(t time.Time) bool { return time.Since(t) > period })
	return len(sh.asked)
}

// take counts a request, and hands a standby over for good if one fits. It needs the stock's mu.
func (sh *shelf) take(want shape) *standby {
	sh.asked = append(sh.asked, time.Now())
	sh.poke()
	i := slices.IndexFunc(sh.ready, func(b *standby) bool { return b.shape == want && b.sound() })
	if i < 0 {
		return nil
	}
	b := sh.ready[i]
	sh.ready = slices.Delete(sh.ready, i, i+1)
	return b
}

func (sh *shelf) poke() {
	select {
	case sh.poked <- struct{}{}:
	default:
	}
}

func (sh *shelf) tend(ctx context.Context) {
	for gap := stockGap; ctx.Err() == nil; {
		again, err := sh.refill(ctx)
		problem := ""
		if err != nil && ctx.Err() == nil {
			problem = inWords(fault.From(err))
		}
		sh.m.stock.mu.Lock()
		if problem != "" && problem != sh.problem {
			sh.m.log.Warn("cannot prepare a sandbox", "for", sh.started, "error", err)
		}
		sh.problem = problem
		sh.m.stock.mu.Unlock()
		if gap = min(2*gap, longestRetry); err == nil || fault.Is(err, fault.NoCapacity) {
			gap = stockGap
		}
		if again {
			continue
		}
		select {
		case <-sh.poked:
			_ = pause.For(ctx, refillDelay)
		case <-time.After(gap):
		case <-ctx.Done():
		}
	}
}

// refill discards what is dead, outdated or too much, and adds one standby if any is missing.
// It reports whether to go on at once.
func (sh *shelf) refill(ctx context.Context) (again bool, err error) {
	m := sh.m
	config, err := m.settings.Current()
	if err != nil {
		return false, err
	}
	m.stock.mu.Lock()
	request, wanted := sh.request, sh.wanted(sh, config)
	m.stock.mu.Unlock()
	if wanted == 0 {
		sh.keepOnly(0, "")
		return false, nil
	}
	rec, err := m.outline(ctx, request, config)
	if err != nil {
		return false, err
	}
	planning, release := context.WithCancel(ctx) // From then on a standby holds its image itself.
	defer release()
	plan, err := m.launcher.Plan(planning, m.withLayers(planRequest(rec, config), rec), func(client.Progress) {})
	if err != nil {
		return false, err
	}
	c, err := m.withSidecars(planning, rec, plan, config)
	if err != nil {
		return false, err
	}
	key, err := m.standbyKey(ctx, c, request.Cold)
	if err != nil || sh.keepOnly(wanted, key) == wanted {
		return false, err
	}
	b := &standby{m: m, id: rec.ID, shape: rec.shape(), key: key, started: sh.started}
	if !request.Cold && warm.Suits(c) && m.launcher.Forks(ctx, c.Runtime) {
		select {
		case <-m.wantTemplate(ctx, c):
		case <-time.After(stockGap):
			return true, nil
		case <-ctx.Done():
			return false, nil
		}
	}
	err = sh.add(ctx, b, c, request)
	return err == nil, err
}

func (sh *shelf) add(ctx context.Context, b *standby, c machine.Config, request client.CreateRequest) (err error) {
	st := sh.m.stock
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	b.room, err = sh.m.reserve(c, func() {
		stop(errGaveWay)
		st.mu.Lock()
		unused := slices.Contains(sh.ready, b)
		sh.ready = slices.DeleteFunc(sh.ready, func(other *standby) bool { return other == b })
		st.mu.Unlock()
		if unused {
			b.discard()
		}
	})
	if err != nil {
		return err
	}
	err = b.start(ctx, c, request)
	st.mu.Lock()
	if err = cmp.Or(context.Cause(ctx), err); err == nil {
		sh.ready = append(sh.ready, b)
	}
	st.mu.Unlock()
	if err != nil {
		b.discard()
		return err
	}
	c.Log.Info("prepared a sandbox", "for", sh.started)
	return nil
}

// keepOnly leaves at most n sound standbys that have the key, and returns their number.
func (sh *shelf) keepOnly(n int, key string) int {
	var keep, drop []*standby
	sh.m.stock.mu.Lock()
	for _, b := range sh.ready {
		if len(keep) < n && b.key == key && b.sound() {
			keep = append(keep, b)
		} else {
			drop = append(drop, b)
		}
	}
	sh.ready = keep
	sh.m.stock.mu.Unlock()
	for _, b := range drop {
		b.discard()
	}
	return len(keep)
}

// start does all that can be done before the sandbox and its grants are known.
func (b *standby) start(ctx context.Context, c machine.Config, request client.CreateRequest) error {
	templates, furnished := b.m.templates, !request.Cold && warm.Suits(c)
	key, err := templates.Key(ctx, c)
	if err == nil && furnished {
		b.machine, err = b.m.fromTemplate(ctx, c, nil)
	}
	if err == nil && b.machine == nil {
		b.machine, err = b.m.launcher.Boot(ctx, c, nil)
	}
	switch {
	case err != nil:
	case b.machine.Restored():
		b.room.CountPrivate(b.machine.PrivateBytes)
	case furnished:
		err = templates.Furnish(ctx, key, b.machine, c)
	}
	if err == nil && furnished {
		err = warm.Localize(ctx, b.machine.Guest(), request.Env)
	}
	if err != nil {
		return err
	}
	return templates.Rehearse(ctx, b.machine)
}

// outline is the record of a standby: a machine, and no grants.
func (m *Manager) outline(ctx context.Context, req client.CreateRequest, config *settings.Config) (record, error) {
	req, err := withImage(req, nil, config)
	if err == nil {
		req, err = m.withDefaults(req, config)
	}
	if err == nil {
		err = checkRequest(req, config)
	}
	if err != nil {
		return record{}, err
	}
	runs, err := launch.Plan{}.With(req)
	if err != nil {
		return record{}, err
	}
	recipe, err := m.recipeOf(req, config)
	if err != nil {
		return record{}, err
	}
	placed, err := m.launcher.Place(ctx, req.Runtime, req.Image)
	return record{
		ID: newID(), Recipe: recipe, Image: req.Image, Runtime: placed.Runtime, CPUs: req.CPUs, MemoryMB: req.MemoryMB, DiskGB: req.DiskGB,
		ScreenWidth: req.Screen.Width, ScreenHeight: req.Screen.Height, Persistent: *req.Persistent, Launch: runs,
	}, err
}
