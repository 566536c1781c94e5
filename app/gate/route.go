package gate

import (
	"context"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"belljar/app/rules"
)

const (
	resolveTime = 15 * time.Second
	// Behind a proxy the resolver may never answer, and the proxy's own will do.
	proxiedResolveTime = 2 * time.Second
)

var loopbacks = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}

// way is a checked route to a server. Only wayTo makes one.
type way struct {
	target rules.Endpoint
	addrs  []netip.Addr
	proxy  *url.URL
}

// target is where the connection leads, and whether the owner said so.
func (c *conn) target() (to rules.Endpoint, byOwner bool) {
	if to, mapped := c.rules.Load().Route(c.host, c.port); mapped {
		return to, true
	}
	return rules.Endpoint{Host: c.host, Port: c.port}, c.isHostPort()
}

// plan resolves an allowed name and checks all its addresses. Its error is a
// *refusal if they may not be reached.
func (c *conn) plan(ctx context.Context, scheme string) (w way, err error) {
	target, byOwner := c.target()
	if !c.permits(c.decide()) {
		return w, refusalOf(c.decide())
	}
	return c.wayTo(ctx, scheme, target, byOwner)
}

func (c *conn) wayTo(ctx context.Context, scheme string, target rules.Endpoint, byOwner bool) (w way, err error) {
	w = way{target: target, proxy: c.proxyFor(scheme, target)}
	w.addrs, err = c.resolve(ctx, w)
	switch {
	case err == nil:
		return w, c.checkAddresses(w, byOwner)
	case w.proxy == nil:
		return w, &outage{"its name could not be looked up"}
	case slices.Contains(c.options.OwnPorts(), target.Port):
		// The proxy may run on this computer, and take the name to mean it.
		return w, errOwnPort
	case !byOwner && looksPrivate(target.Host):
		return w, errPrivate
	}
	return w, nil
}

func (c *conn) resolve(ctx context.Context, w way) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(w.target.Host); err == nil {
		return []netip.Addr{addr}, nil
	}
	if rules.IsLocalhost(w.target.Host) {
		return loopbacks, nil
	}
	limit := resolveTime
	if w.proxy != nil {
		limit = proxiedResolveTime
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return c.options.Resolver.LookupNetIP(ctx, "ip", w.target.Host)
}

var (
	errOwnPort   = &refusal{reason: "it leads to Belljar's own port", remedy: noRemedy}
	errPrivate   = &refusal{reason: "it leads to this computer or a private network", remedy: mapIt}
	errUnchecked = &refusal{reason: "this computer's own addresses could not be read", remedy: noRemedy}
)

// checkAddresses refuses a name for any one bad address, whatever the others are.
func (c *conn) checkAddresses(w way, byOwner bool) error {
	ownPort := slices.Contains(c.options.OwnPorts(), w.target.Port)
	if byOwner && !ownPort {
		return nil
	}
	own, err := c.ownNetworks()
	if err != nil {
		return errUnchecked
	}
	for _, addr := range w.addrs {
		addr = rules.Unwrap(addr)
		here := addr.IsLoopback() || addr.IsUnspecified() || slices.ContainsFunc(own, func(p netip.Prefix) bool { return p.Contains(addr) })
		if here && ownPort {
			return errOwnPort
		}
		if !byOwner && (here || !rules.IsPublic(addr)) {
			return errPrivate
		}
	}
	return nil
}

// ownNetworks are the host's addresses as they are now. With IPv6 the printer
// and the router have public addresses too, so the whole link counts.
func (c *conn) ownNetworks() (own []netip.Prefix, err error) {
	const linkBits = 64
	addrs, err := c.options.Interfaces()
	for _, a := range addrs {
		var ip net.IP
		switch a := a.(type) {
		case *net.IPNet:
			ip = a.IP
		case *net.IPAddr:
			ip = a.IP
		}
		if addr, ok := netip.AddrFromSlice(ip); ok {
			addr = rules.Unwrap(addr)
			own = append(own, netip.PrefixFrom(addr, min(addr.BitLen(), linkBits)))
		}
	}
	return own, err
}

// looksPrivate reports whether only a private network could know the name.
func looksPrivate(host string) bool {
	suffixes := []string{".local", ".localdomain", ".internal", ".lan", ".home", ".corp", ".arpa"}
	return !strings.Contains(host, ".") || slices.ContainsFunc(suffixes, func(s string) bool { return strings.HasSuffix(host, s) })
}

// leadsToLoopback reports whether "hosts" keeps the connection on this computer.
func (c *conn) leadsToLoopback() bool {
	to, mapped := c.rules.Load().Route(c.host, c.port)
	addr, _ := netip.ParseAddr(to.Host) // A name gives the zero address.
	return mapped && (addr.IsLoopback() || rules.IsLocalhost(to.Host))
}
