package hvsock

import (
	"net"

	"github.com/Microsoft/go-winio"

	"belljar/guest/wire"
)

// Listen accepts connections from the machine's host, and from nobody else.
func Listen() (net.Listener, error) {
	listener, err := winio.ListenHvsock(&winio.HvsockAddr{VMID: winio.HvsockGUIDParent(), ServiceID: winio.VsockServiceID(wire.SocketPort)})
	if err != nil {
		return nil, err
	}
	return listener, nil
}
