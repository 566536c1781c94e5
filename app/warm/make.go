package warm

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/machine"
)

// settling is how long Chromium takes to get through the work that it puts off at
// its start, the last of it for three minutes. Every copy of an earlier instant does it again.
const settling = 195 * time.Second

// Make boots a machine like c at the lowest priority, saves it as soon as it is of
// use, and calls ready. The next Make may begin then, while this one waits for
// the browser to settle and saves the machine once more.
func (s *Store) Make(ctx context.Context, key string, c machine.Config, ready func()) error {
	about := &client.Template{Image: c.Image.Name, CPUs: c.CPUs, MemoryMB: c.MemoryMB, DiskGB: c.DiskGB, Screen: c.Screen, UsedAt: time.Now().UTC()}
	s.making.Store(about)
	defer s.making.CompareAndSwap(about, nil)
	if err := os.MkdirAll(filepath.Join(s.Dir, workDir), 0o700); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Join(s.Dir, workDir), "")
	if err != nil {
		return err
	}
	defer func() {
		_ = home.RemoveAll(work)          // If it stays, the next start removes it.
		_ = os.Remove(filepath.Dir(work)) // It fails while another is being made.
	}()
	// On a busy host it gets almost no processor time, which is no hang.
	m, err := s.Launcher.Boot(ctx, machine.Config{
		Plan: c.Plan, ID: "template", Dir: filepath.Join(work, "machine"), Log: s.Log.With("template", key),
		CPUs: c.CPUs, MemoryMB: c.MemoryMB, DiskGB: c.DiskGB, Screen: c.Screen, Extra: c.Extra, Disposable: true, Background: true,
		BootTimeout: furnishTimeout, HangTimeout: furnishTimeout,
	}, nil)
	if err != nil {
		return err
	}
	defer m.Kill()
	settledAt := time.Now().Add(settling)
	if err := s.Furnish(ctx, key, m, c); err != nil {
		return err
	}
	if err := s.save(ctx, key, m, work, *about); err != nil {
		return err
	}
	s.making.Store(nil)
	ready()

	if c.MemoryMB < browserMemoryMB || m.Headless() || !s.outlasts(ctx, key, settledAt) {
		return nil
	}
	settled := *about
	settled.Settled = true
	if err = awaitIdle(ctx, m.Guest()); err == nil {
		err = s.save(ctx, key, m, work, settled)
	}
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot save a template again", "template", key, "error", err)
	}
	return nil
}

// outlasts waits, and reports whether ctx and the template lasted that long.
func (s *Store) outlasts(ctx context.Context, key string, end time.Time) bool {
	for time.Now().Before(end) && s.Has(key) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(time.Second):
		}
	}
	return s.Has(key)
}

// save makes the machine the template, in place of any that there is.
func (s *Store) save(ctx context.Context, key string, m *machine.Machine, work string, about client.Template) error {
	saved, old := filepath.Join(work, "saved"), filepath.Join(work, "old")
	if err := os.Mkdir(saved, 0o700); err != nil {
		return err
	}
	if _, err := m.Snapshot(ctx, saved); err != nil {
		return err
	}
	files, err := stamps(saved)
	if err := cmp.Or(err, home.WriteJSON(filepath.Join(saved, cardFile), card{Version: cardVersion, Template: about, Files: files})); err != nil {
		return err
	}
	s.replacing.Lock()
	defer s.replacing.Unlock()
	_ = os.Rename(s.Folder(key), old) // There is none the first time.
	return home.Patiently(func() error { return os.Rename(saved, s.Folder(key)) })
}
