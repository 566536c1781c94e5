package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/profiles"
	"belljar/app/settings"
	"belljar/app/tokens"
)

const poolsVersion = 1

type storedPools struct {
	Version int                           `json:"version"`
	Pools   map[string]client.PoolRequest `json:"pools"`
}

// pool is a named shelf. The stock's mu guards it.
type pool struct {
	*shelf
	size, max int
}

// openPools starts to fill the stored pools. A file that cannot be read is left as it is.
func (m *Manager) openPools() {
	pools, err := m.stock.readPools()
	if err != nil {
		m.log.Warn("cannot read the pools", "error", err)
		m.warnings = append(m.warnings, inWords(fault.From(err)))
	}
	for name, req := range pools {
		m.putPool(name, req)
	}
}

func (st *stock) readPools() (map[string]client.PoolRequest, error) {
	var stored storedPools
	if err := home.ReadJSON(st.poolsFile, poolsVersion, &stored); err != nil && !errors.Is(err, fs.ErrNotExist) {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return nil, fault.New(fault.Unavailable, "The file pools.json in Belljar's home cannot be used: %v.", err).
			WithHint("Restore or delete it, or update Belljar if it is newer. Then run `belljar quit`.")
	}
	pools := map[string]client.PoolRequest{}
	maps.Copy(pools, stored.Pools)
	return pools, nil
}

// editPools stores a change, and only then makes it.
func (m *Manager) editPools(edit func(map[string]client.PoolRequest) error, then func()) error {
	m.stock.editing.Lock()
	defer m.stock.editing.Unlock()
	if m.stock.life.Err() != nil {
		return errQuitting
	}
	pools, err := m.stock.readPools()
	if err == nil {
		err = edit(pools)
	}
	if err != nil {
		return err
	}
	if err := home.WriteJSON(m.stock.poolsFile, storedPools{poolsVersion, pools}); err != nil {
		return home.WriteFailure(err)
	}
	then()
	return nil
}

// putPool keeps the standbys of a pool that it replaces for as long as they fit.
func (m *Manager) putPool(name string, req client.PoolRequest) {
	m.stock.mu.Lock()
	defer m.stock.mu.Unlock()
	p := m.stock.pools[name]
	if p == nil {
		p = &pool{}
		m.stock.pools[name] = p
		p.shelf = m.newShelf(client.StartedPool, req.Sandbox, func(sh *shelf, config *settings.Config) int {
			return max(p.size, min(p.max, sh.demand(seconds(settings.PoolIdleS.In(config)))))
		})
	}
	p.size, p.max, p.request, p.problem = req.Size, req.Max, req.Sandbox, ""
	p.poke()
}

// SetPool makes or replaces a pool, for the owner.
func (m *Manager) SetPool(ctx context.Context, owner *tokens.Caller, name string, req client.PoolRequest) (client.Pool, error) {
	config, err := m.settings.Current()
	if err != nil {
		return client.Pool{}, err
	}
	name, req.Max, req.Sandbox = keyword(name), cmp.Or(req.Max, req.Size), tidy(req.Sandbox)
	if req.Sandbox.Credentials != nil {
		return client.Pool{}, fault.New(fault.Invalid, "A pool is stored, and credentials never are.").WithHint("Pull its image first.")
	}
	if err := checkPool(name, req, config); err != nil {
		return client.Pool{}, err
	}
	rec, _, err := m.describe(ctx, Order{Caller: owner, Request: req.Sandbox}, config)
	if err != nil {
		return client.Pool{}, err
	}
	host, err := m.measureHost()
	if err != nil {
		return client.Pool{}, err
	}
	if err := host.possible(rec.size()); err != nil {
		return client.Pool{}, err
	}
	// A later change of the owner's default must not reach the agents that use the pool.
	req.Sandbox.Profile = rec.Grants.Profile
	err = m.editPools(func(pools map[string]client.PoolRequest) error {
		if _, known := pools[name]; !known && len(pools) >= settings.Pools.In(config) {
			return settings.Pools.Refusal(config, fault.NoCapacity, "The number of pools")
		}
		pools[name] = req
		return nil
	}, func() { m.putPool(name, req) })
	if err != nil {
		return client.Pool{}, err
	}
	return m.Pool(owner, name)
}

func checkPool(name string, req client.PoolRequest, config *settings.Config) error {
	switch s := req.Sandbox; {
	case !validName.MatchString(name):
		return fault.New(fault.Invalid, "A pool cannot be named %.80q.", name).WithHint("Use 1 to 63 of the letters a to z, digits, - and _.")
	case s.Name != "":
		return fault.New(fault.Invalid, "A pool's sandboxes cannot all have one name.").WithHint("Leave sandbox.name out, and name each one as you take it.")
	case s.Pool != "" || s.From != "":
		return fault.New(fault.Invalid, "A pool's sandboxes come from an image, not from a pool or a checkpoint.").
			WithHint("Leave sandbox.pool and sandbox.from out. `belljar fork` makes many copies of a checkpoint.")
	}
	return cmp.Or(
		atLeast("size", req.Size, 0), atMost("size", req.Size, settings.PoolSize, config),
		atLeast("max", req.Max, req.Size), atMost("max", req.Max, settings.PoolSize, config),
	)
}

// DeletePool returns when the pool's machines and their files are gone.
func (m *Manager) DeletePool(name string) error {
	var p *pool
	err := m.editPools(func(pools map[string]client.PoolRequest) error {
		m.stock.mu.Lock()
		defer m.stock.mu.Unlock()
		if p = m.stock.pools[keyword(name)]; p == nil {
			return noPool(name)
		}
		delete(pools, keyword(name))
		return nil
	}, func() {
		m.stock.mu.Lock()
		defer m.stock.mu.Unlock()
		delete(m.stock.pools, keyword(name))
	})
	if err == nil {
		p.end()
		<-p.done
	}
	return err
}

func noPool(name string) error {
	return fault.New(fault.NotFound, "There is no pool %.80q.", name).WithHint("`belljar pool ls` or GET /v1/pools lists those that you can use.")
}

// Pools lists the pools that the caller may take from.
func (m *Manager) Pools(caller *tokens.Caller) client.PoolList {
	config, list := m.settings.Latest(), client.PoolList{Pools: []client.Pool{}}
	m.stock.mu.Lock()
	defer m.stock.mu.Unlock()
	for name, p := range m.stock.pools {
		if !caller.Owner && !p.request.Agents {
			continue
		}
		view := client.Pool{Name: name, Size: p.size, Max: p.max, Sandbox: p.request, Wanted: p.wanted(p.shelf, config), Problem: p.problem}
		for _, b := range p.ready {
			if b.sound() {
				view.Ready++
			}
		}
		if !caller.Owner { // They may name paths and passwords.
			view.Sandbox.Layers = nil
		}
		if view.Sandbox.Folders != nil {
			view.Sandbox.Folders = profiles.FoldersFor(caller, view.Sandbox.Folders)
		}
		list.Pools = append(list.Pools, view)
	}
	slices.SortFunc(list.Pools, func(a, b client.Pool) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// Pool returns one of Pools.
func (m *Manager) Pool(caller *tokens.Caller, name string) (client.Pool, error) {
	for _, p := range m.Pools(caller).Pools {
		if p.Name == keyword(name) {
			return p, nil
		}
	}
	return client.Pool{}, noPool(name)
}
