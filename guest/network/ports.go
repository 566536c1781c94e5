package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"time"

	"belljar/guest/wire"
)

// Relay carries one connection to the host.
type Relay func(*net.TCPConn, wire.Dial)

// ports carries the connections that listeners accept to the host.
type ports struct {
	relay     Relay
	hostPorts map[int][]*net.TCPListener
}

func newPorts(relay Relay) ports { return ports{relay, map[int][]*net.TCPListener{}} }

// listen leaves Multipath TCP off, since its sockets cannot be redirected to.
func listen(address netip.AddrPort) (*net.TCPListener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", address.String())
	tcp, _ := listener.(*net.TCPListener)
	return tcp, err
}

func (n *ports) accept(listener *net.TCPListener, target func(dialled netip.AddrPort) wire.Dial) {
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

// joinPorts listens on exactly these ports of localhost.
func (n *ports) joinPorts(ports []int) error {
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
