// Package remember keeps the browser's data of a profile from one sandbox to the
// next. One sandbox at a time holds it, from its first boot until it is deleted.
package remember

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/machine"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// Keeper has the data of every profile.
type Keeper struct {
	dir    string
	config func() *settings.Config
	log    *slog.Logger

	mu sync.Mutex
	// holders are by profile. Each is also named in its own sandbox's grants.
	holders map[string]*holder
}

// New returns the keeper of the data in dir.
func New(dir string, config func() *settings.Config, log *slog.Logger) *Keeper {
	drafts, _ := fs.Glob(os.DirFS(dir), draftPattern) // The pattern is sound.
	for _, name := range drafts {
		if err := home.Remove(filepath.Join(dir, name)); err != nil {
			log.Warn("cannot remove half-saved browser data", "error", err)
		}
	}
	return &Keeper{dir: dir, config: config, log: log, holders: map[string]*holder{}}
}

// Hooks give the data to a sandbox, and take it back.
func (k *Keeper) Hooks() sandbox.Hooks {
	return sandbox.Hooks{
		Opened: func(s *sandbox.Sandbox) {
			if s.Grants().Browser.Holder == s.ID() {
				k.take(s)
			}
		},
		Booted: k.booted,
		Suspending: func(ctx context.Context, s *sandbox.Sandbox, m *machine.Machine) {
			if h := k.holding(s); h != nil {
				h.save(ctx, m, flushed)
			}
		},
		Stopping: func(s *sandbox.Sandbox, m *machine.Machine) {
			if h := k.holding(s); h != nil {
				h.save(context.Background(), m, ended)
			}
		},
		Gone: k.release,
	}
}

// take makes s the holder unless there is one, and returns whoever then is.
func (k *Keeper) take(s *sandbox.Sandbox) *holder {
	profile := s.Grants().Profile
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.holders[profile] == nil {
		h := &holder{Sandbox: s, keeper: k, profile: profile, released: make(chan struct{}), turn: make(chan struct{}, 1)}
		h.life, h.end = context.WithCancel(context.Background())
		k.holders[profile] = h
	}
	return k.holders[profile]
}

func (k *Keeper) holderOf(profile string) *holder {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.holders[profile]
}

// holding is nil unless s is a holder.
func (k *Keeper) holding(s *sandbox.Sandbox) *holder {
	if h := k.holderOf(s.Grants().Profile); h != nil && h.Sandbox == s {
		return h
	}
	return nil
}

func (k *Keeper) release(s *sandbox.Sandbox) {
	profile := s.Grants().Profile
	k.mu.Lock()
	defer k.mu.Unlock()
	if h := k.holders[profile]; h != nil && h.Sandbox == s {
		delete(k.holders, profile)
		h.end()
		close(h.released)
	}
}

func (k *Keeper) booted(ctx context.Context, s *sandbox.Sandbox, m *machine.Machine) error {
	if s.Grants().Browser.Wanted {
		outcome := k.give(ctx, s, m)
		if outcome.Holder == "" {
			k.release(s)
		}
		// A Forget may have come meanwhile, and had the last word.
		if err := s.UpdateGrants(func(g *sandbox.Grants) {
			if g.Browser.Wanted {
				g.Browser = outcome
			}
		}); err != nil {
			return err
		}
	}
	if h := k.holding(s); h != nil {
		go h.saveNowAndThen(m)
	}
	return nil
}

// give never fails a boot: a sandbox that cannot have the data says why.
func (k *Keeper) give(ctx context.Context, s *sandbox.Sandbox, m *machine.Machine) sandbox.Browser {
	profile := s.Grants().Profile
	refuse := func(format string, args ...any) sandbox.Browser {
		return sandbox.Browser{Warning: "Its browser starts signed out, and its sign-ins will not be kept. " + fmt.Sprintf(format, args...)}
	}
	if s.Start() != (sandbox.Start{}) {
		return sandbox.Browser{Warning: "It is a copy, so its sign-ins will not be kept."}
	}
	if s.View().OS != string(hypervisor.Linux) || m.Headless() {
		return refuse("Only Linux desktops can remember them.")
	}
	for h := k.take(s); h.Sandbox != s; h = k.take(s) {
		if h.Context().Err() == nil {
			return refuse("Another sandbox has those of the profile %s, until it is deleted; `belljar profile show %[1]s` names it.", profile)
		}
		select {
		case <-h.released: // It was being deleted, and has now saved.
		case <-ctx.Done():
			return sandbox.Browser{}
		}
	}
	s.Report(client.Progress{Step: "Signing the browser in"})
	var data io.Reader
	file, err := openBlob(k.path(profile))
	if err == nil {
		defer file.Close()
		data = file
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = prepare(ctx, m.Guest(), data)
	}
	if err != nil {
		k.log.Warn("cannot restore the browser's data", "sandbox", s.ID(), "error", err)
		return refuse("What the profile %s remembers could not be put in. %s `belljar profile forget %[1]s` erases it.", profile, fault.From(err).Detail)
	}
	s.Note(client.TimelineEvent{Kind: client.KindLifecycle, Summary: "Took the remembered browser data of the profile " + profile})
	return sandbox.Browser{Holder: s.ID()}
}

// Describe says what is kept for a profile, or nil if nothing is and nobody holds it.
func (k *Keeper) Describe(profile string) *client.BrowserData {
	var data client.BrowserData
	if info, err := os.Stat(k.path(profile)); err == nil {
		data.Bytes, data.SavedAt = info.Size(), new(info.ModTime().UTC().Truncate(time.Second))
	}
	if h := k.holderOf(profile); h != nil {
		data.Sandbox, data.SandboxName = h.ID(), h.View().Name
	}
	if data == (client.BrowserData{}) {
		return nil
	}
	return &data
}

// Forget erases a profile's data. A sandbox that holds it keeps its own copy,
// which is never saved again.
func (k *Keeper) Forget(profile string) error {
	if h := k.holderOf(profile); h != nil {
		forgotten := sandbox.Browser{Warning: "Its sign-ins were forgotten. They last only as long as this sandbox."}
		// One that is being deleted has no record left to change.
		if err := h.UpdateGrants(func(g *sandbox.Grants) { g.Browser = forgotten }); err != nil && !fault.Is(err, fault.Cancelled) {
			return err
		}
		h.end()
		defer k.release(h.Sandbox)
		h.turn <- struct{}{} // Its draft, if it had one, is gone by then.
		defer func() { <-h.turn }()
	}
	if err := home.Remove(k.path(profile)); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}
