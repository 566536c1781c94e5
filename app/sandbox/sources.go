package sandbox

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"belljar/app/checkpoint"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/tokens"
)

const sourceVersion = 1

// source is what the checkpoints of a sandbox go by: its access and grants as
// they are now, or last were. The zero value is the owner's, and grants nothing.
type source struct {
	Version int    `json:"version"`
	Maker   string `json:"maker"`
	Agents  bool   `json:"agents"`
	Held    bool   `json:"held,omitempty"`
	Grants  Grants `json:"grants"`

	// listed is the sandbox, unless it is deleted.
	listed *Sandbox
}

func (r record) source() source {
	return source{Version: sourceVersion, Maker: r.Maker, Agents: r.Agents, Held: r.Held, Grants: r.Grants}
}

func (s *Sandbox) source() source {
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	src := s.rec.source()
	src.Held, src.listed = s.kept(), s
	return src
}

// sourceOf is the source of a checkpoint.
func (m *Manager) sourceOf(rec checkpoint.Record) source {
	m.mu.Lock()
	s := m.sandboxes[rec.Sandbox]
	m.mu.Unlock()
	if s != nil {
		return s.source()
	}
	m.sources.mu.Lock()
	defer m.sources.mu.Unlock()
	return m.sources.last[rec.Sandbox]
}

func (src source) shows(rec checkpoint.Record, c *tokens.Caller) bool {
	return c.Owner || !rec.Private && c.Only == "" && (src.Agents || src.Maker == c.ID)
}

// lends keeps agents from the copies of a sandbox that they are kept from.
func (src source) lends(rec checkpoint.Record, c *tokens.Caller) error {
	switch {
	case c.Owner:
	case !src.shows(rec, c):
		return checkpoint.NotFound(rec.Name)
	case src.listed != nil && src.listed.Untaken().Err() != nil:
		return takenOverError(rec.SandboxName)
	case src.Held:
		return fault.New(fault.Forbidden, "Sandbox %s is held for the owner after an alert.", rec.SandboxName).
			WithHint("Only the owner can copy it, or use its checkpoints.")
	}
	return nil
}

// sources keeps the source of every sandbox that has a checkpoint. Each change is
// written through, as the sandbox may go with the daemon at any moment.
type sources struct {
	dir   string
	store *checkpoint.Store
	log   *slog.Logger

	// mu is taken after a sandbox's saving.
	mu   sync.Mutex
	last map[string]source
}

func openSources(dir string, store *checkpoint.Store, log *slog.Logger) *sources {
	all := &sources{dir: dir, store: store, log: log, last: map[string]source{}}
	entries, _ := os.ReadDir(dir) // It need not exist.
	for _, entry := range entries {
		if id := strings.TrimSuffix(entry.Name(), ".json"); validID.MatchString(id) {
			var src source
			if err := home.ReadJSON(all.path(id), sourceVersion, &src); err != nil {
				log.Warn("forks of a sandbox's checkpoints will get no grants", "sandbox", id, "error", err)
				src = source{}
			}
			all.last[id] = src
		}
	}
	// One that could not be written must still follow its sandbox.
	for _, rec := range store.List() {
		if _, found := all.last[rec.Sandbox]; !found && !rec.Imported {
			all.last[rec.Sandbox] = source{}
		}
	}
	all.tidy()
	return all
}

func (all *sources) path(id string) string { return filepath.Join(all.dir, id+".json") }

// follow stores a change of a sandbox that has checkpoints. A full disk must not
// stand in the way of a revocation, so then the file goes, and its grants with it.
func (all *sources) follow(r record) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if last, found := all.last[r.ID]; !found || reflect.DeepEqual(last, r.source()) {
		return nil
	}
	if err := all.write(r); err != nil {
		all.log.Warn("cannot store the grants for a sandbox's checkpoints", "sandbox", r.ID, "error", err)
		all.last[r.ID] = source{}
		if removal := home.Remove(all.path(r.ID)); removal != nil {
			return home.WriteFailure(errors.Join(err, removal))
		}
	}
	return nil
}

func (all *sources) write(r record) error {
	err := os.MkdirAll(all.dir, 0o700)
	if err == nil {
		err = home.WriteJSON(all.path(r.ID), r.source())
	}
	if err != nil {
		return home.WriteFailure(err)
	}
	all.last[r.ID] = r.source()
	return nil
}

// publish lists a checkpoint of the sandbox.
func (s *Sandbox) publish(draft *checkpoint.Lease) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	all, rec := s.m.sources, s.record()
	all.mu.Lock()
	defer all.mu.Unlock()
	if err := all.write(rec); err != nil {
		return err
	}
	return draft.Publish()
}

// tidy forgets the sources that have no checkpoint.
func (all *sources) tidy() {
	if len(all.store.Warnings) > 0 { // A checkpoint that cannot be read may need any of them.
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	list := all.store.List()
	for id := range all.last {
		if !slices.ContainsFunc(list, func(rec checkpoint.Record) bool { return rec.Sandbox == id }) && home.Remove(all.path(id)) == nil {
			delete(all.last, id)
		}
	}
}
