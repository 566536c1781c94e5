package agent

import (
	"errors"
	"net"

	"belljar/guest/wire"
)

// Relay carries a program's connection to the host's gate, and returns when it has ended.
func (s *Server) Relay(conn *net.TCPConn, to wire.Dial) {
	tunnel, err := s.dial(to)
	if err != nil {
		wire.Reset(conn)
		return
	}
	wire.Splice(conn, tunnel)
}

// Dial opens a connection to the host's gate for the agent itself.
func (s *Server) Dial(to wire.Dial) (net.Conn, error) {
	tunnel, err := s.dial(to)
	if err != nil {
		return nil, err
	}
	return tunnel, nil
}

func (s *Server) dial(to wire.Dial) (*wire.Tunnel, error) {
	session := s.current.Load()
	if session == nil {
		return nil, net.ErrClosed
	}
	stream, err := session.OpenStream()
	if err != nil {
		return nil, err
	}
	if err := wire.WriteRequest(stream, wire.OpDial, to); err != nil {
		return nil, errors.Join(err, stream.Close())
	}
	return wire.NewTunnel(stream), nil
}
