package api

import (
	"net/http"
	"strings"

	"github.com/coder/websocket"

	"belljar/app/fault"
)

// acceptSocket opens a WebSocket, and explains a request that is not for one.
func acceptSocket(w http.ResponseWriter, r *http.Request, protocol string) (*websocket.Conn, error) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return nil, fault.New(fault.Invalid, "This route is a WebSocket.").WithHint("Connect with a WebSocket client, and the subprotocol %s.", protocol)
	}
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{protocol}})
	if err != nil {
		return nil, fault.New(fault.Invalid, "The WebSocket's handshake is not valid.").WithCause(err)
	}
	return socket, nil
}
