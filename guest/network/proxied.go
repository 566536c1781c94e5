package network

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"belljar/guest/wire"
)

// Announcer points a guest's programs at the proxy, and has them trust the gate.
type Announcer func(ctx context.Context, proxy netip.AddrPort, config wire.Network) error

// Proxied is the guest's end of the gate, where connections cannot be redirected.
type Proxied struct {
	ports
	proxy    *Proxy
	announce Announcer

	mu sync.Mutex
	// address is the proxy's, once it listens.
	address netip.AddrPort
}

// NewProxied returns a network that changes nothing until it is configured.
func NewProxied(relay Relay, dial func(wire.Dial) (net.Conn, error), announce Announcer) *Proxied {
	return &Proxied{ports: newPorts(relay), proxy: NewProxy(relay, dial), announce: announce}
}

// Configure serves wire.OpNetwork.
func (n *Proxied) Configure(ctx context.Context, config wire.Network) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	err := n.start()
	if err == nil {
		err = n.announce(ctx, n.address, config)
	}
	if err != nil {
		return wire.Errorf(wire.Failed, "The sandbox's network did not start: %v.", err)
	}
	return n.joinPorts(config.HostPorts)
}

func (n *Proxied) start() error {
	if n.address.IsValid() {
		return nil
	}
	listener, err := listen(netip.MustParseAddrPort("127.0.0.1:0"))
	if err != nil {
		return err
	}
	n.address = netip.MustParseAddrPort(listener.Addr().String())
	server := &http.Server{Handler: n.proxy, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // It lasts as long as the agent.
	return nil
}

// ProxyVariables point the programs that read their environment at the proxy.
func ProxyVariables(proxy netip.AddrPort) map[string]string {
	url := "http://" + proxy.String()
	return map[string]string{"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost,127.0.0.1,::1", "NODE_USE_ENV_PROXY": "1"}
}
