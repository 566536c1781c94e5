package sandbox

import (
	"cmp"
	"context"
	"maps"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/app/tokens"
)

// describeFromPool is describe for an order that names a pool. The owner chose the
// pool's grants, so they are worked out in the owner's name, from its profile as it is now.
func (m *Manager) describeFromPool(ctx context.Context, order Order, config *settings.Config) (record, time.Duration, error) {
	req, caller := tidy(order.Request), order.Caller
	field := ownersField(req)
	if req.Profile != "" {
		field = "profile"
	}
	if field != "" && !caller.Owner {
		return record{}, 0, tokens.OwnerOnly("the field " + field + " with a pool").WithHint("Leave it out.")
	}
	m.stock.mu.Lock()
	p := m.stock.pools[keyword(req.Pool)]
	if p == nil || !caller.Owner && !p.request.Agents {
		m.stock.mu.Unlock()
		return record{}, 0, noPool(req.Pool)
	}
	base := p.request
	m.stock.mu.Unlock()
	if err := m.checkFitsPool(req, base, config); err != nil {
		return record{}, 0, err
	}
	whole := overlay(base, req)
	// What an agent takes is its own, as if it had made it.
	whole.Agents = whole.Agents && caller.Owner
	rec, queue, err := m.describe(ctx, Order{Caller: &tokens.Caller{ID: caller.ID, Owner: true}, Request: whole, RetryKey: order.RetryKey}, config)
	rec.RetryKey, rec.Request = order.retry()
	rec.Launch.Owner = caller.Owner
	return rec, queue, cmp.Or(err, steersRoot(caller, req, rec.Launch.Root))
}

// checkFitsPool refuses a request for another machine than the pool's.
func (m *Manager) checkFitsPool(req, base client.CreateRequest, config *settings.Config) error {
	base, err := m.withDefaults(base, config)
	if err != nil {
		return err
	}
	for _, f := range []struct {
		name  string
		other bool
	}{
		{"from", req.From != ""},
		{"layers", len(req.Layers) > 0 && digest(req.Layers) != digest(base.Layers)},
		{"sidecars", req.Sidecars != nil},
		{"cold", differs(req.Cold, base.Cold)},
		{"image", differs(req.Image, base.Image)},
		{"on", differs(req.On, base.On)},
		{"runtime", differs(req.Runtime, base.Runtime)},
		{"cpus", differs(req.CPUs, base.CPUs)},
		{"memory_mb", differs(req.MemoryMB, base.MemoryMB)},
		{"disk_gb", differs(req.DiskGB, base.DiskGB)},
		{"screen", req.Screen != nil && *req.Screen != *base.Screen},
	} {
		if f.other {
			return fault.New(fault.Invalid, "The request's %s is not that of the pool %s.", f.name, keyword(req.Pool)).WithHint("Leave %s or pool out.", f.name)
		}
	}
	return nil
}

func differs[T comparable](asked, has T) bool { return cmp.Or(asked, has) != has }

// overlay is a pool's request with what a create gives. A profile stands in place of all the pool's grants.
func overlay(base, req client.CreateRequest) client.CreateRequest {
	if req.Profile != "" {
		base.Profile, base.Network, base.Secrets, base.Folders = req.Profile, nil, nil, nil
	}
	if req.Secrets != nil {
		base.Secrets = req.Secrets
	}
	if req.Folders != nil {
		base.Folders = req.Folders
	}
	base.Name, base.Pool, base.From, base.Network = req.Name, "", "", cmp.Or(req.Network, base.Network)
	base.Agents, base.Record = base.Agents || req.Agents, base.Record || req.Record
	base.Persistent, base.QueueS = cmp.Or(req.Persistent, base.Persistent), cmp.Or(req.QueueS, base.QueueS)
	base.IdleS, base.LifetimeS, base.OnExpire = cmp.Or(req.IdleS, base.IdleS), cmp.Or(req.LifetimeS, base.LifetimeS), cmp.Or(req.OnExpire, base.OnExpire)
	base.Labels, base.Env = merged(base.Labels, req.Labels), merged(base.Env, req.Env)
	return overlayLaunch(base, req)
}

func merged(base, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, more)
	return all
}
