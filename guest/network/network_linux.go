package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"belljar/guest/wire"
)

// Relay carries one connection to the host.
type Relay func(*net.TCPConn, wire.Dial)

// Network is the guest's end of the gate.
type Network struct {
	relay Relay
	names names
	// started waits until connections are being redirected.
	started    func() error
	redirected any

	mu        sync.Mutex
	hostPorts map[int][]*net.TCPListener
}

// Start sets the network up in the background.
func Start(relay Relay) *Network {
	n := &Network{relay: relay, hostPorts: map[int][]*net.TCPListener{}}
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

// listen leaves Multipath TCP off, since its sockets cannot be redirected to.
func listen(address netip.AddrPort) (*net.TCPListener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", address.String())
	tcp, _ := listener.(*net.TCPListener)
	return tcp, err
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

func (n *Network) accept(listener *net.TCPListener, target func(dialled netip.AddrPort) wire.Dial) {
	for {
		conn, err := listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // There are no descriptors left, for now.
			time.Sleep(100 * time.Millisecond)
			continue
		}
		dialled, _ := conn.LocalAddr().(*net.TCPAddr)
		go n.relay(conn, target(dialled.AddrPort()))
	}
}

// Configure serves wire.OpNetwork.
func (n *Network) Configure(_ context.Context, config wire.Network) error {
	if err := n.started(); err != nil {
		return wire.Errorf(wire.Failed, "The sandbox's network did not start: %v.", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return errors.Join(trust(config), n.joinPorts(config.HostPorts))
}

// joinPorts listens on exactly these ports of localhost.
func (n *Network) joinPorts(ports []int) error {
	for port, listeners := range n.hostPorts {
		if !slices.Contains(ports, port) {
			for _, listener := range listeners {
				_ = listener.Close()
			}
			delete(n.hostPorts, port)
		}
	}
	var taken error
	for _, port := range ports {
		if n.hostPorts[port] != nil {
			continue
		}
		for _, address := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
			listener, err := listen(netip.AddrPortFrom(address, uint16(port)))
			if err != nil {
				taken = wire.Errorf(wire.Invalid, "A program in the sandbox already listens on port %d. Stop it, then set host_ports again.", port)
				break
			}
			n.hostPorts[port] = append(n.hostPorts[port], listener)
			go n.accept(listener, func(netip.AddrPort) wire.Dial { return wire.Dial{Host: wire.Localhost, Port: port} })
		}
	}
	return taken
}
