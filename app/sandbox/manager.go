package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"belljar/app/checkpoint"
	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/layers"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/app/warm"
)

// Options are what a Manager works with.
type Options struct {
	// Dir holds one folder for each sandbox. Nothing else may use it.
	Dir      string
	Launcher *machine.Launcher
	Settings *settings.Source
	Events   *events.Bus
	Log      *slog.Logger
	Hooks    []Hooks
	// AllowImage, if set, may refuse a caller an image.
	AllowImage func(ctx context.Context, caller *tokens.Caller, names ...string) error
	// Checkpoints is the folder that holds the checkpoints.
	Checkpoints string
	// Templates may be nil, and every sandbox then boots afresh. Pools is the file that stores the pools.
	Templates *warm.Store
	Pools     string
	// Layers may be nil if no request has any.
	Layers *layers.Maker
}

// Manager holds the sandboxes of one home.
type Manager struct {
	dir       string
	launcher  *machine.Launcher
	settings  *settings.Source
	events    *events.Bus
	log       *slog.Logger
	hooks     []Hooks
	capacity  *ledger
	templates *warm.Store
	stock     *stock
	layers    *layers.Maker

	allowImage func(context.Context, *tokens.Caller, ...string) error

	checkpoints *checkpoint.Store
	sources     *sources
	// checkpointing lists one checkpoint at a time, so that its limits hold. It is taken before a sandbox's saving.
	checkpointing sync.Mutex

	// warnings name the folders that could not be read at the start.
	warnings []string

	// creating admits one create at a time, so that its checks still hold when
	// the sandbox is listed. It is taken before mu.
	creating sync.Mutex

	mu        sync.Mutex
	sandboxes map[string]*Sandbox
	closed    bool

	// work counts the manager's goroutines.
	work      sync.WaitGroup
	stopClock context.CancelFunc
	closeOnce sync.Once
}

var errQuitting = fault.New(fault.Unavailable, "Belljar is quitting.").WithHint("Start it again with `belljar up` or `belljar serve`.")

// Open clears away what an earlier daemon left behind, and lists its persistent
// sandboxes as stopped. Those that were saved are suspended as well.
func Open(ctx context.Context, options Options) (*Manager, error) {
	m := &Manager{
		dir: options.Dir, launcher: options.Launcher, settings: options.Settings, events: options.Events, log: options.Log,
		hooks: options.Hooks, allowImage: options.AllowImage, layers: options.Layers, sandboxes: map[string]*Sandbox{},
	}
	m.capacity = newLedger(m.measureHost)
	m.templates, m.stock = options.Templates, newStock(options.Pools)
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return nil, err
	}
	// A leftover machine must not be writing a disk that a new one boots from.
	if err := m.launcher.Reap(ctx); err != nil {
		return nil, fmt.Errorf("stopping the machines of an earlier daemon: %w", err)
	}
	var err error
	if m.checkpoints, err = checkpoint.Open(options.Checkpoints); err != nil {
		return nil, err
	}
	m.sources = openSources(filepath.Join(options.Checkpoints, "sources"), m.checkpoints, m.log)
	if err := m.finishRollbacks(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(m.dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if validID.MatchString(entry.Name()) {
			m.adopt(entry.Name())
		}
	}
	if m.templates != nil {
		m.openPools()
		m.work.Go(m.pruneTemplates)
	}
	clock, stop := context.WithCancel(context.Background())
	m.stopClock = stop
	m.work.Go(func() { m.keepTime(clock) })
	m.work.Go(func() { m.watchPressure(clock) })
	return m, nil
}

func (m *Manager) dirOf(id string) string { return filepath.Join(m.dir, id) }

func (m *Manager) adopt(id string) {
	dir := m.dirOf(id)
	rec, err := readRecord(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		m.log.Info("removing an orphaned disk", "sandbox", id)
		if err := os.RemoveAll(dir); err != nil {
			m.warn(id, "is left over and cannot be removed", err, "Delete it by hand.")
		}
	case errors.Is(err, home.ErrNewer):
		m.warn(id, "is left as it is", err, "Update Belljar to use it.")
	case err != nil:
		m.warn(id, "is left as it is", err, "Restore its "+recordFile+", or delete the folder.")
	default:
		if rec.Saved == nil && rec.StopReason == "" {
			rec.StopReason, rec.Failed = reasonDaemonDied, true
		}
		s := m.newSandbox(rec, client.Stopped)
		s.dropStaleMemory()
		if err := m.sources.follow(rec); err != nil {
			s.log.Error("cannot store the grants for its checkpoints", "error", err)
		}
		s.opened()
		m.sandboxes[id] = s
	}
}

func (m *Manager) warn(id, what string, err error, hint string) {
	m.log.Warn("a sandbox's folder "+what, "sandbox", id, "error", err)
	m.warnings = append(m.warnings, fmt.Sprintf("The folder sandboxes/%s in Belljar's home %s: %v. %s", id, what, err, hint))
}

// all returns the sandboxes, oldest first. It needs m.mu.
func (m *Manager) all() []*Sandbox {
	return slices.SortedFunc(maps.Values(m.sandboxes), func(a, b *Sandbox) int {
		return cmp.Or(a.rec.CreatedAt.Compare(b.rec.CreatedAt), cmp.Compare(a.id, b.id))
	})
}

// Doctor says what this computer can run under the present settings.
func (m *Manager) Doctor(ctx context.Context) ([]client.Runtime, error) {
	config, err := m.settings.Current()
	if err != nil {
		return nil, err
	}
	return m.launcher.Doctor(ctx, policy(config)), nil
}

// Checks lists what the runtimes need of this computer.
func (m *Manager) Checks(ctx context.Context) []client.Check { return m.launcher.Checks(ctx) }

func policy(config *settings.Config) machine.Policy {
	return machine.Policy{Accelerator: settings.Accelerator.In(config), RequireIsolation: settings.RequireIsolation.In(config)}
}

// Close suspends persistent sandboxes, or shuts them down, and deletes the others.
// Every call returns when that is done.
func (m *Manager) Close() {
	m.closeOnce.Do(func() {
		m.creating.Lock()
		m.mu.Lock()
		m.closed = true
		all := m.all()
		m.mu.Unlock()
		m.creating.Unlock()

		m.stopClock()
		m.stock.close()
		var closing sync.WaitGroup
		for _, s := range all {
			closing.Go(s.quit)
		}
		closing.Wait()
		m.work.Wait()
	})
}
