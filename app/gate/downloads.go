package gate

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"

	"belljar/app/fault"
	"belljar/app/rules"
)

// Downloads carries the daemon's own requests to a server that the owner has
// named. That one may be on this computer or a private network. Wherever it
// sends the daemon next, by a redirect or for a token, is held to the address
// check that a guest's connections pass. Only a named server on loopback may
// speak plain HTTP.
type Downloads struct {
	// Signed lets any server speak plain HTTP, as the caller checks a signature on all that comes.
	Signed bool

	gate      *Gate
	named     string
	transport *http.Transport
}

// Downloads returns the way to the server named, a host with or without a port.
func (g *Gate) Downloads(named string) *Downloads {
	d := &Downloads{gate: g, named: named}
	d.transport = &http.Transport{
		DialContext:            d.dial,
		TLSClientConfig:        &tls.Config{RootCAs: g.options.Roots},
		TLSHandshakeTimeout:    connectTime,
		MaxResponseHeaderBytes: maxHeaderBytes,
		DisableCompression:     true,
	}
	return d
}

// Close drops the idle connections.
func (d *Downloads) Close() { d.transport.CloseIdleConnections() }

// RoundTrip fails with a fault.Forbidden for a server that may not be reached.
func (d *Downloads) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" && !d.Signed {
		to, err := endpointOf(req.URL.Host, 80)
		addr, _ := netip.ParseAddr(to.Host) // A name gives the zero address.
		if loopback := addr.IsLoopback() || rules.IsLocalhost(to.Host); err != nil || !loopback || !d.isNamed(to) {
			return nil, refusedDownload(req.URL.Host, "it is not reached over HTTPS")
		}
	}
	return d.transport.RoundTrip(req)
}

func (d *Downloads) isNamed(to rules.Endpoint) bool {
	secure, _ := endpointOf(d.named, 443)
	plain, _ := endpointOf(d.named, 80)
	return to == secure || to == plain
}

func endpointOf(authority string, port int) (to rules.Endpoint, err error) {
	u := url.URL{Host: authority}
	if u.Port() != "" {
		if port, err = strconv.Atoi(u.Port()); err != nil {
			return to, err
		}
	}
	host, err := rules.ParseHost(u.Hostname())
	return rules.Endpoint{Host: host, Port: port}, err
}

func (d *Downloads) dial(ctx context.Context, _, address string) (net.Conn, error) {
	to, err := endpointOf(address, 0)
	if err != nil || to.Port < 1 || to.Port > 65535 {
		return nil, refusedDownload(address, "that is not a valid address")
	}
	// The socket outlasts the request that it was dialled for.
	c := &conn{Gate: d.gate, ctx: context.WithoutCancel(ctx)}
	w, err := c.wayTo(ctx, "https", to, d.isNamed(to))
	if no, ok := errors.AsType[*refusal](err); ok {
		return nil, refusedDownload(address, no.reason)
	}
	if err != nil {
		return nil, err
	}
	server, err := c.connect(ctx, w)
	if err != nil {
		return nil, err
	}
	return server, nil
}

func refusedDownload(host, why string) error {
	return fault.New(fault.Forbidden, "Belljar does not download from %.300q, because %s.", host, why).
		WithHint("Only the server that you name may be on a private network, and only one on loopback may do without HTTPS.")
}
