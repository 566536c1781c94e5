package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"

	"belljar/guest/wire"
)

// Network is the guest's end of the gate.
type Network struct {
	ports
	names names
	// started waits until connections are being redirected.
	started    func() error
	redirected any

	mu sync.Mutex // orders calls of Configure and Reuse
	// trusted is the Trust of the last configuration that was carried out.
	trusted string
	config  wire.Network
}

// Start sets the network up in the background.
func Start(relay Relay) *Network {
	n := &Network{ports: newPorts(relay)}
	n.started = sync.OnceValue(n.start)
	go func() { _ = n.started() }() // Configure reports a failure.
	return n
}

func (n *Network) start() error {
	resolver, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 53})
	if err != nil {
		return err
	}
	go n.resolve(resolver)
	// Its own address is one that no program has a reason to use.
	listener, err := listen(netip.MustParseAddrPort("127.66.0.1:0"))
	if err != nil {
		return err
	}
	go n.accept(listener, func(dialled netip.AddrPort) wire.Dial {
		return wire.Dial{Host: n.names.host(dialled.Addr().Unmap()), Port: int(dialled.Port())}
	})
	if n.redirected, err = redirect(listener); err != nil {
		return fmt.Errorf("redirecting connections: %w", err)
	}
	return addRoutes()
}

func (n *Network) resolve(conn *net.UDPConn) {
	for query := make([]byte, 1500); ; {
		size, from, err := conn.ReadFromUDPAddrPort(query)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if answer := n.names.answer(query[:size]); answer != nil {
			_, _ = conn.WriteToUDPAddrPort(answer, from)
		}
	}
}

// Configure serves wire.OpNetwork.
func (n *Network) Configure(_ context.Context, config wire.Network) error {
	if err := n.started(); err != nil {
		return wire.Errorf(wire.Failed, "The sandbox's network did not start: %v.", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	err := trust(config)
	if n.trusted = ""; err == nil {
		n.trusted, n.config = config.Trust, config
	}
	return errors.Join(err, n.joinPorts(config.HostPorts))
}

// Reuse serves wire.OpKnownNetwork.
func (n *Network) Reuse(_ context.Context, config wire.KnownNetwork) (bool, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.trusted == "" || n.trusted != config.Trust {
		return false, nil
	}
	return true, n.joinPorts(config.HostPorts)
}
