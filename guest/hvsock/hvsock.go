// Package hvsock is the stream of a Windows guest that boots from its own disk
// under Hyper-V. Nothing is put on that disk for a boot, so each connection of
// the host starts with the wire.Boot, as one line of JSON.
package hvsock

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"time"

	"belljar/guest/wire"
)

const firstLineTimeout = 10 * time.Second

// Serve waits until the host has sent the wire.Boot. It then returns that, and
// a function that accepts connections, the first one included. The handshake
// passes over the line that later ones start with.
func Serve(listener net.Listener) (boot wire.Boot, accept func() (io.ReadWriteCloser, error), err error) {
	var first io.ReadWriteCloser
	for first == nil {
		conn, err := listener.Accept()
		if err != nil {
			return boot, nil, err
		}
		_ = conn.SetReadDeadline(time.Now().Add(firstLineTimeout))
		in := bufio.NewReader(conn)
		if line, err := in.ReadSlice('\n'); err != nil || json.Unmarshal(line, &boot) != nil || len(boot.Secret) == 0 {
			_ = conn.Close()
			continue
		}
		_ = conn.SetReadDeadline(time.Time{})
		first = &wire.Conn{Reader: in, WriteCloser: conn}
	}
	return boot, func() (stream io.ReadWriteCloser, err error) {
		if stream, first = first, nil; stream != nil {
			return stream, nil
		}
		return listener.Accept()
	}, nil
}
