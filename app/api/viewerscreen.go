package api

import (
	"errors"
	"net/http"

	"github.com/coder/websocket"
	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/rfb"
)

func (s *Server) registerViewerScreen() {
	s.handle(anyToken.orTicket(GrantView), huma.Operation{
		OperationID: "viewer-screen", Method: http.MethodGet, Path: sandboxPath + "/viewer/screen", Tags: viewerTags,
		Summary:     "Show and drive the screen",
		Description: "A WebSocket with the subprotocol " + client.ViewerScreenProtocol + ", carrying RFB 3.8 for noVNC. A view-only link's input is dropped.",
		Responses:   map[string]*huma.Response{"101": {Description: "The WebSocket is open."}},
	}, s.viewerScreen)
}

func (s *Server) viewerScreen(w http.ResponseWriter, r *http.Request) error {
	use, err := sandboxOf(r.Context()).Use(r.Context())
	if err != nil {
		return err
	}
	defer use.Close()
	socket, err := acceptSocket(w, r, client.ViewerScreenProtocol)
	if err != nil {
		return err
	}
	defer socket.CloseNow()

	changes := use.Machine.Screen().Watch()
	defer changes.Close()
	desktop := rfb.Desktop{Screen: use.Machine.Screen(), Changes: changes}
	if link := linkOf(r.Context()); link == nil || !link.Grants.ViewOnly {
		typing := s.witness(r.Context()).Viewer(use.Machine.Screen())
		defer typing.Close()
		desktop.Input, desktop.Heard = use.Input, typing.Inputs
	}
	err = rfb.Serve(use.Context(), websocket.NetConn(use.Context(), socket, websocket.MessageBinary), desktop)
	// Any other end is a viewer that left, or one that its state stream explains.
	if errors.Is(err, rfb.ErrProtocol) {
		s.Log.Warn("a viewer was dropped", "sandbox", sandboxOf(r.Context()).ID(), "error", err)
	}
	return nil
}
