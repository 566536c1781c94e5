// Package warm prepares machines before anybody asks for them. It opens the
// browser in a guest that holds nothing of a user's, and keeps templates: such
// guests, saved for any number of sandboxes to start from.
package warm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/home"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const (
	cardFile    = "template.json"
	cardVersion = 1
	// workDir holds a folder for each template that is being made, with its machine.
	workDir = "making"
)

// Gate is what a guest that belongs to no sandbox knows of the network.
type Gate interface {
	// Baseline is what every guest is told, whatever its grants.
	Baseline() wire.Network
	// Refuse answers a connection, and lets it reach nothing.
	Refuse(context.Context, wire.Dial, *wire.Tunnel)
}

// Options are what a Store works with.
type Options struct {
	// Dir holds a folder for each template, on the volume of the machines' folders.
	Dir      string
	Launcher *machine.Launcher
	Gate     Gate
	Settings *settings.Source
	Log      *slog.Logger
}

// Store holds the templates of one home.
type Store struct {
	Options
	making atomic.Pointer[client.Template]
	// replacing keeps a machine from getting one template's disk and another's memory.
	replacing sync.RWMutex
}

// card describes a template. Its folder's time of change is that of its last use.
type card struct {
	Version  int             `json:"version"`
	Template client.Template `json:"template"`
	// Files has the size and the time of each. None is written again, so one that differs is damaged.
	Files map[string]string `json:"files"`
}

// Open clears away a template that was left half made.
func Open(options Options) (*Store, error) {
	return &Store{Options: options}, home.RemoveAll(filepath.Join(options.Dir, workDir))
}

// Key is the same for machines that can stand in for one another. Chromium takes
// seconds to notice a change of policy or authorities, so those are part of it.
func (s *Store) Key(ctx context.Context, c machine.Config) (string, error) {
	fingerprint, err := s.Launcher.Fingerprint(ctx, c)
	sum := sha256.Sum256(fmt.Append(nil, cardVersion, fingerprint, guestlink.Trust(s.Gate.Baseline())))
	return fmt.Sprintf("%x", sum[:12]), err
}

// Folder is where the template is, if there is one.
func (s *Store) Folder(key string) string { return filepath.Join(s.Dir, key) }

// Has reports whether a template was made, sound or not.
func (s *Store) Has(key string) bool {
	_, err := os.Stat(s.Folder(key))
	return err == nil
}

// ErrNoTemplate says that the machine has to boot. Its folder must first be cleared of the template's disk.
var ErrNoTemplate = errors.New("there is no sound template")

// Restore starts a machine that has no disk yet from a template. One that fails is dropped.
func (s *Store) Restore(ctx context.Context, c machine.Config, progress func(client.Progress)) (*machine.Machine, error) {
	key, err := s.Key(ctx, c)
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	if err != nil || !s.Has(key) {
		return nil, ErrNoTemplate
	}
	c.Memory = s.Folder(key)
	if _, err = read(c.Memory); err == nil {
		err = os.MkdirAll(c.Dir, 0o700)
	}
	if err == nil {
		err = s.Launcher.BranchDisk(ctx, c.Runtime, c.Memory, c.Dir)
	}
	var m *machine.Machine
	if err == nil {
		m, err = s.Launcher.Boot(ctx, c, progress)
	}
	switch {
	case err == nil:
		_ = os.Chtimes(c.Memory, time.Time{}, time.Now()) // At worst it is pruned early.
	case ctx.Err() == nil && !fault.Is(err, fault.NoCapacity):
		s.drop(key, err)
		return nil, ErrNoTemplate
	}
	return m, err
}

// read checks a template without reading its memory, which would take longer than a boot.
func read(dir string) (client.Template, error) {
	var c card
	if err := home.ReadJSON(filepath.Join(dir, cardFile), cardVersion, &c); err != nil {
		return c.Template, err
	}
	files, stampErr := stamps(dir)
	folder, err := os.Stat(dir)
	if err := cmp.Or(stampErr, err); err != nil {
		return c.Template, err
	}
	if !maps.Equal(files, c.Files) {
		return c.Template, errors.New("it is damaged: its files have changed")
	}
	c.Template.Ready, c.Template.UsedAt = true, folder.ModTime().UTC()
	return c.Template, nil
}

func stamps(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	files := map[string]string{}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		if entry.Name() != cardFile {
			files[entry.Name()] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return files, err
}

// drop leaves the sandboxes that started from a template as they are: they have links to its files.
func (s *Store) drop(key string, why any) {
	s.Log.Info("dropping a template", "template", key, "reason", why)
	if err := home.RemoveAll(s.Folder(key)); err != nil {
		s.Log.Warn("cannot remove a template", "template", key, "error", err)
	}
}

// stored is a folder of the store.
type stored struct {
	client.Template
	key    string
	broken error
}

// all has the most recently used first.
func (s *Store) all() (all []stored) {
	s.replacing.RLock()
	defer s.replacing.RUnlock()
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.Log.Warn("cannot list the templates", "error", err)
	}
	for _, entry := range entries {
		if key := entry.Name(); entry.IsDir() && key != workDir {
			template, err := read(s.Folder(key))
			all = append(all, stored{template, key, err})
		}
	}
	slices.SortFunc(all, func(a, b stored) int { return b.UsedAt.Compare(a.UsedAt) })
	return all
}

// List starts with the template that is being made, if there is one.
func (s *Store) List() client.TemplateList {
	list := client.TemplateList{Templates: []client.Template{}}
	if about := s.making.Load(); about != nil {
		list.Templates = append(list.Templates, *about)
	}
	for _, t := range s.all() {
		if t.broken == nil {
			list.Templates = append(list.Templates, t.Template)
		}
	}
	return list
}

// Prune drops the templates that are damaged, replaced, too many or long unused.
func (s *Store) Prune(now time.Time) {
	config := s.Settings.Latest()
	kept := map[client.Template]bool{}
	for _, t := range s.all() {
		kind := t.Template
		kind.UsedAt, kind.Settled = time.Time{}, false
		switch {
		case t.broken != nil:
			s.drop(t.key, t.broken)
		case kept[kind]:
			s.drop(t.key, "another has taken its place")
		case len(kept) >= settings.Templates.In(config):
			s.drop(t.key, settings.Templates.Key)
		case now.Sub(t.UsedAt).Hours()/24 > float64(settings.TemplateDays.In(config)):
			s.drop(t.key, settings.TemplateDays.Key)
		default:
			kept[kind] = true
		}
	}
}
