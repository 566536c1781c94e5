package agent

import (
	"net"
	"strconv"
	"time"

	"belljar/guest/wire"
)

const (
	// connectTimeout is for a server whose queue is full. Any other answers at once.
	connectTimeout = 30 * time.Second
	// receiveBuffer lets a server get ahead, so that the stream has full frames to send.
	receiveBuffer = 4 << 20
)

// HandleConnect serves wire.OpConnect with the connections that dial makes.
func (s *Server) HandleConnect(dial func(wire.Endpoint) (*net.TCPConn, error)) {
	Stream(s, wire.OpConnect, func(c *Call, to wire.Endpoint) error {
		conn, err := dial(to)
		if err != nil {
			return err
		}
		_ = conn.SetReadBuffer(receiveBuffer) // A smaller one is only slower.
		_ = c.Answer(nil)                     // If the host has gone, the tunnel finds out.
		tunnel := wire.NewTunnel(c.stream)
		wire.Splice(conn, tunnel)
		<-tunnel.Done()
		return nil
	})
}

// DialLocal connects to a port of localhost, in the calling thread's network.
func DialLocal(to wire.Endpoint) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: connectTimeout, KeepAlive: -1}
	for _, host := range []string{"127.0.0.1", "::1"} {
		conn, _ := dialer.Dial("tcp", net.JoinHostPort(host, strconv.Itoa(to.Port)))
		if tcp, ok := conn.(*net.TCPConn); ok {
			return tcp, nil
		}
	}
	return nil, wire.Errorf(wire.NotReady, "Nothing in the sandbox listens on port %d.", to.Port)
}
