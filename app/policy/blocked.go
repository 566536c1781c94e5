package policy

import (
	"context"
	"slices"
	"sync"

	"belljar/app/client"
	"belljar/app/rules"
	"belljar/app/settings"
)

// blockedLog is the hosts that the gate last refused or held, so that an agent
// can learn why a page did not load.
type blockedLog struct {
	mu sync.Mutex
	// hosts is oldest first.
	hosts []*blockedHost
	last  int64
}

type blockedHost struct {
	host string
	port int
	seq  int64
	// reason is empty if its last connection has not been refused.
	reason  string
	waiting int
}

// record moves a host to the end of the log and edits it there. What is tried
// during a takeover is the owner's business, so that goes into no log.
func (g *Guard) record(host string, port int, edit func(*blockedHost)) *blockedHost {
	h, log := &blockedHost{host: host, port: port}, &g.blocked
	if g.Untaken().Err() != nil {
		return h
	}
	most := settings.BlockedHosts.In(g.keeper.Settings.Latest())
	log.mu.Lock()
	defer log.mu.Unlock()
	if i := slices.IndexFunc(log.hosts, func(h *blockedHost) bool { return h.host == host && h.port == port }); i >= 0 {
		h = log.hosts[i]
		log.hosts = slices.Delete(log.hosts, i, i+1)
	}
	log.last++
	h.seq = log.last
	edit(h)
	log.hosts = append(slices.Delete(log.hosts, 0, max(len(log.hosts)+1-most, 0)), h)
	return h
}

// noteTraffic takes the gate's events.
func (g *Guard) noteTraffic(event client.TimelineEvent) {
	if event.Kind == client.KindNetwork && event.Allowed != nil && !*event.Allowed {
		g.record(event.Host, event.Port, func(h *blockedHost) { h.reason = event.Reason })
	}
	g.Note(event)
}

// ask holds a connection for the owner's answer.
func (g *Guard) ask(ctx context.Context, host string, port int) bool {
	h := g.record(host, port, func(h *blockedHost) { h.waiting++ })
	allowed := g.keeper.Approvals.Ask(ctx, g, host, port)
	g.blocked.mu.Lock()
	defer g.blocked.mu.Unlock()
	if h.waiting--; allowed {
		h.reason = ""
	}
	return allowed
}

// Blocked lists the hosts that were refused since the list whose Last is after,
// and those for which a connection is held.
func (g *Guard) Blocked(after int64) client.BlockedList {
	var found []blockedHost
	g.blocked.mu.Lock()
	list := client.BlockedList{Hosts: []client.BlockedHost{}, Last: g.blocked.last}
	for _, h := range g.blocked.hosts {
		if h.waiting > 0 || h.seq > after && h.reason != "" {
			found = append(found, *h)
		}
	}
	g.blocked.mu.Unlock()
	for _, h := range found {
		list.Hosts = append(list.Hosts, client.BlockedHost{
			Host: rules.Authority(h.host, h.port), Reason: h.reason, Asking: g.asking(h.host, h.port), Waiting: h.waiting > 0,
		})
	}
	return list
}
