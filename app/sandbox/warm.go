package sandbox

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/machine"
	"belljar/app/pause"
	"belljar/app/settings"
	"belljar/app/warm"
)

const (
	// spareHostBytes is the memory that a host must exceed to keep a spare.
	spareHostBytes = 8 << 30
	// templateRetry is how long a template that could not be made is left alone.
	templateRetry = 10 * time.Minute
	pruneGap      = time.Minute
)

// opening is how a sandbox that has no disk yet may start.
type opening struct {
	cold, pooled, thin bool
	standby            *standby
}

// open takes a standby for a new sandbox, if one fits, and gives the record its ID.
func (m *Manager) open(rec *record, req client.CreateRequest) *opening {
	if m.templates == nil || rec.From != "" {
		return nil
	}
	st := m.stock
	st.mu.Lock()
	o := &opening{cold: req.Cold}
	if p := st.pools[keyword(req.Pool)]; p != nil {
		o.cold, o.pooled, o.standby = p.request.Cold, true, p.take(rec.shape())
	}
	if o.standby == nil && !o.cold && st.spare != nil {
		o.standby = st.spare.take(rec.shape())
	}
	st.mu.Unlock()
	if o.standby != nil {
		rec.ID, o.thin = o.standby.id, o.standby.machine.Restored()
		o.standby.room.Release()
	} else if !o.cold {
		o.thin = slices.ContainsFunc(m.templates.List().Templates, rec.resembles)
	}
	return o
}

// resembles is a guess. Whether a template can be used is known only once the image is.
func (r record) resembles(t client.Template) bool {
	return t.Ready && r.shape() == shape{t.Image, r.Runtime, t.CPUs, size{memoryMB: t.MemoryMB, diskGB: t.DiskGB}, t.Screen, r.Persistent}
}

// shares reports whether the sandbox's machine is expected to share its memory with a template.
func (o *opening) shares() bool { return o != nil && o.thin }

// abandon is for a create that ends before its machine is asked for.
func (o *opening) abandon() {
	if o != nil {
		o.standby.discard()
	}
}

// power gives the sandbox its machine, in the quickest way that there is. It needs the turn.
func (s *Sandbox) power(c machine.Config) (*machine.Machine, string, error) {
	o := s.opening
	s.opening = nil
	if o != nil {
		if m, started, err := s.takePrepared(c, o); m != nil || err != nil {
			return m, started, err
		}
	}
	if o.shares() {
		if _, err := s.m.capacity.claim(s.id, s.record().size(), 0); err != nil {
			return nil, "", err
		}
		s.m.capacity.makeRoom()
	}
	m, err := s.m.launcher.Boot(s.life, c, s.Report)
	if err == nil && o != nil && warm.Suits(c) {
		s.m.work.Go(func() { s.prepareNext(c, o) })
	}
	return m, client.StartedCold, err
}

// takePrepared returns no machine and no error if there is neither a standby nor a template to use.
func (s *Sandbox) takePrepared(c machine.Config, o *opening) (m *machine.Machine, started string, err error) {
	if b := o.standby; b != nil {
		if key, keyErr := s.m.standbyKey(s.life, c, o.cold); keyErr == nil && key == b.key && b.sound() {
			m, started = b.machine, b.started
		} else {
			b.machine.Kill()
			err = clearDisk(c.Dir)
		}
	}
	if err != nil || o.cold || !warm.Suits(c) {
		return m, started, err
	}
	if m == nil {
		m, err = s.m.fromTemplate(s.life, c, s.Report)
		if started = client.StartedWarm; m == nil {
			return nil, "", err
		}
	}
	if err := warm.Localize(s.life, m.Guest(), c.Env); err != nil {
		m.Kill()
		return nil, "", err
	}
	return m, started, nil
}

// fromTemplate returns no machine and no error if the machine has to boot.
func (m *Manager) fromTemplate(ctx context.Context, c machine.Config, progress func(client.Progress)) (*machine.Machine, error) {
	if settings.Templates.In(m.settings.Latest()) == 0 {
		return nil, nil
	}
	restored, err := m.templates.Restore(ctx, c, progress)
	if errors.Is(err, warm.ErrNoTemplate) {
		return nil, clearDisk(c.Dir)
	}
	return restored, err
}

// clearDisk leaves nothing in a new sandbox's folder but its record.
func clearDisk(dir string) error {
	entries, _ := os.ReadDir(dir) // A standby may have no folder yet.
	for _, entry := range entries {
		if strings.Contains(entry.Name(), recordFile) { // A new one may be on its way under a longer name.
			continue
		}
		if err := home.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
			return home.WriteFailure(err)
		}
	}
	return nil
}

// standbyKey changes when a standby is no longer what a sandbox would get now.
func (m *Manager) standbyKey(ctx context.Context, c machine.Config, cold bool) (string, error) {
	key, err := m.templates.Key(ctx, c)
	return digest([]any{key, cold, c.Disposable, c.MaxCalls, c.HangTimeout}), err
}

// prepareNext sees to it that the next sandbox like this one need not boot.
func (s *Sandbox) prepareNext(c machine.Config, o *opening) {
	m, st, rec := s.m, s.m.stock, s.record()
	if s.waitReady(st.life) != nil && s.life.Err() == nil {
		return
	}
	if m.launcher.Forks(st.life, c.Runtime) {
		m.wantTemplate(st.life, c)
		return
	}
	if o.pooled || o.cold || st.hostMemory() <= spareHostBytes {
		return
	}
	request := client.CreateRequest{
		Image: rec.Image, Runtime: rec.Runtime, CPUs: c.CPUs, MemoryMB: c.MemoryMB, DiskGB: c.DiskGB, Screen: &c.Screen, Persistent: &rec.Persistent,
	}
	request.Layers, request.Network = rec.layersOf()
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.spare == nil {
		st.spare = m.newShelf(client.StartedSpare, request, func(sh *shelf, config *settings.Config) int {
			return min(1, settings.Templates.In(config), sh.demand(seconds(settings.SpareIdleS.In(config))))
		})
	}
	st.spare.request, st.spare.asked = request, []time.Time{time.Now()}
	st.spare.poke()
}

// wantTemplate has the template for c made, unless it is there. The channel is closed once that was tried.
func (m *Manager) wantTemplate(ctx context.Context, c machine.Config) <-chan struct{} {
	st := m.stock
	key, err := m.templates.Key(ctx, c)
	needed := func() bool { return !m.templates.Has(key) && settings.Templates.In(m.settings.Latest()) > 0 }
	tried := make(chan struct{})
	st.mu.Lock()
	defer st.mu.Unlock()
	if earlier := st.wanted[key]; earlier != nil {
		return earlier
	}
	// A longer queue would only make templates that push one another out.
	if err != nil || !needed() || len(st.wanted) >= settings.Templates.In(m.settings.Latest()) {
		close(tried)
		return tried
	}
	st.wanted[key] = tried
	done := sync.OnceFunc(func() {
		st.mu.Lock()
		defer st.mu.Unlock()
		delete(st.wanted, key)
	})
	announce := sync.OnceFunc(func() { close(tried) })
	m.work.Go(func() {
		defer done()
		var err error
		for needed() {
			if err = m.makeTemplate(key, c, func() { announce(); done() }); !errors.Is(err, errGaveWay) || pause.For(st.life, stockGap) != nil {
				break
			}
		}
		announce()
		if err != nil && st.life.Err() == nil {
			m.log.Warn("cannot make a template", "template", key, "error", err)
			_ = pause.For(st.life, templateRetry)
		}
	})
	return tried
}

func (m *Manager) makeTemplate(key string, c machine.Config, ready func()) error {
	m.stock.making <- struct{}{}
	next := sync.OnceFunc(func() { <-m.stock.making })
	defer next()
	ctx, stop := context.WithCancelCause(m.stock.life)
	defer stop(nil)
	room, err := m.reserve(c, func() { stop(errGaveWay) })
	if err != nil {
		return errGaveWay
	}
	defer room.Release()
	began := time.Now()
	err = m.templates.Make(ctx, key, c, func() {
		m.log.Info("made a template", "template", key, "after", time.Since(began).Round(time.Second))
		m.templates.Prune(time.Now())
		next()
		ready()
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// pruneTemplates runs until the daemon quits.
func (m *Manager) pruneTemplates() {
	for ok := true; ok; ok = pause.For(m.stock.life, pruneGap) == nil {
		m.templates.Prune(time.Now())
	}
}

// Templates lists the templates.
func (m *Manager) Templates() client.TemplateList { return m.templates.List() }
