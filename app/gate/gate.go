// Package gate is a sandbox's only way to the network. It decides on each
// connection by name, only then resolves the name, checks the addresses, and
// holds what the guest says next to the name that was allowed.
package gate

import (
	"context"
	"crypto/x509"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"belljar/app/client"
	"belljar/app/hostcas"
	"belljar/app/rules"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// Conn is a connection from the guest, such as a *wire.Tunnel.
type Conn interface {
	net.Conn
	CloseWrite() error
	// Abort ends the connection so that the guest's program sees a reset.
	Abort()
}

// Resolver looks names up, as *net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Dialer connects, as *net.Dialer does.
type Dialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Secret is one that the sandbox is granted now.
type Secret struct {
	Name, Placeholder, Value string
	// Hosts comes from rules.CompileHosts.
	Hosts *rules.Set
}

// Options are what a gate needs. Only Authority is required. The functions are
// called from many goroutines, for each connection or request.
type Options struct {
	Authority *Authority
	// Sandbox is the name that the gate's pages give.
	Sandbox string
	Config  func() *settings.Config
	// OwnPorts are the daemon's, which are never reached.
	OwnPorts func() []int
	// Ask holds a connection until the owner answers, or ctx ends.
	Ask     func(ctx context.Context, host string, port int) (allowed bool)
	Secrets func() []Secret
	Note    func(client.TimelineEvent)
	// Asking reports whether the owner has a question about the host still to answer.
	Asking func(host string, port int) bool
	// Sent is shared by all the gates that one sandbox has, boot after boot.
	Sent *Sent

	// These stand in for the host's own in tests.
	Resolver   Resolver
	Dialer     Dialer
	Interfaces func() ([]net.Addr, error)
	Roots      *x509.CertPool
}

// Gate serves the connections of one sandbox. It denies all until SetRules.
type Gate struct {
	options  Options
	rules    atomic.Pointer[rules.Set]
	uploads  *uploads
	open     atomic.Int64
	requests atomic.Int64

	mu     sync.Mutex
	checks map[*func()]struct{}
}

// New makes a gate. It holds nothing that must be closed.
func New(o Options) *Gate {
	if o.Config == nil {
		o.Config = func() *settings.Config { return new(settings.Config) }
	}
	if o.OwnPorts == nil {
		o.OwnPorts = func() []int { return nil }
	}
	if o.Ask == nil {
		o.Ask = func(context.Context, string, int) bool { return false }
	}
	if o.Secrets == nil {
		o.Secrets = func() []Secret { return nil }
	}
	if o.Asking == nil {
		o.Asking = func(string, int) bool { return false }
	}
	if o.Sent == nil {
		o.Sent = new(Sent)
	}
	if o.Note == nil {
		o.Note = func(client.TimelineEvent) {}
	}
	if o.Resolver == nil {
		o.Resolver = net.DefaultResolver
	}
	if o.Dialer == nil {
		o.Dialer = new(net.Dialer)
	}
	if o.Roots == nil {
		o.Roots = hostcas.Pool()
	}
	if o.Interfaces == nil {
		o.Interfaces = net.InterfaceAddrs
	}
	return &Gate{options: o, uploads: newUploads(), checks: map[*func()]struct{}{}}
}

// SetRules replaces the rules, and ends what they no longer allow.
func (g *Gate) SetRules(set *rules.Set) {
	g.rules.Store(set)
	g.Recheck()
}

// Recheck ends the connections that the rules and secrets no longer allow as
// they are. Call it when a secret is granted, changed or revoked.
func (g *Gate) Recheck() {
	g.mu.Lock()
	checks := slices.Collect(maps.Keys(g.checks))
	g.mu.Unlock()
	for _, check := range checks {
		(*check)()
	}
}

// watch runs check at each Recheck until stop. It also runs it now, for a change
// that came since the caller last looked.
func (g *Gate) watch(check func()) (stop func()) {
	g.mu.Lock()
	g.checks[&check] = struct{}{}
	g.mu.Unlock()
	check()
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.checks, &check)
	}
}

// Serve carries or refuses one connection, and returns once it has closed it.
func (g *Gate) Serve(ctx context.Context, to wire.Dial, guest Conn) {
	c := newConn(ctx, g, to, guest)
	defer c.close()
	open := g.open.Add(1)
	defer g.open.Add(-1)

	host, err := rules.ParseHost(to.Host)
	if err != nil {
		c.drop(printable(to.Host), "it is not a host name")
		return
	}
	c.host = host
	c.spotText(host, c.secrets())
	if open > int64(settings.Connections.In(c.config)) {
		c.drop(host, "the sandbox has too many connections open ("+settings.Connections.Key+")")
		return
	}
	c.run()
}
