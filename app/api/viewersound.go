package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/pause"
	"belljar/guest/wire"
)

// soundPiece is how much sound one message holds.
const soundPiece = 20 * time.Millisecond

func (s *Server) registerViewerSound() {
	s.handle(anyToken.orTicket(GrantView), huma.Operation{
		OperationID: "viewer-sound", Method: http.MethodGet, Path: sandboxPath + "/viewer/sound", Tags: viewerTags,
		Summary: "Hear what the sandbox plays",
		Description: "A WebSocket with the subprotocol " + client.ViewerSoundProtocol + ". Binary messages are 48 kHz stereo, as signed " +
			"little-endian samples of 16 bits, and come only while something plays. A text message of type end says why no more will.",
		Responses: map[string]*huma.Response{"101": {Description: "The WebSocket is open."}},
	}, s.viewerSound)
}

func (s *Server) viewerSound(w http.ResponseWriter, r *http.Request) error {
	use, err := sandboxOf(r.Context()).Use(r.Context())
	if err != nil {
		return err
	}
	defer use.Close()
	// Asked first, so that all is heard which plays once the socket is open.
	sound, refusal := use.Machine.Guest().Sound(use.Context())
	if refusal == nil {
		defer sound.Close()
	}
	socket, err := acceptSocket(w, r, client.ViewerSoundProtocol)
	if err != nil {
		return err
	}
	defer socket.CloseNow()
	ctx := socket.CloseRead(use.Context())
	if refusal == nil {
		context.AfterFunc(ctx, use.Close)
		relaySound(ctx, sound, websocket.NetConn(ctx, socket, websocket.MessageBinary))
		return nil
	}
	// A browser cannot read why a WebSocket was refused, so the reason goes over it.
	if fault.Is(refusal, fault.Unsupported) {
		refusal = fault.New(fault.Unsupported, "This sandbox has no sound.").WithHint("Only a Linux desktop made by this version of Belljar has.")
	}
	if wsjson.Write(ctx, socket, client.ViewerMessage{Type: client.ViewerEnd, Error: s.streamError(ctx, refusal)}) == nil {
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
	return nil
}

// relaySound copies whole pieces until either side ends. A guest can catch up
// after a stall, but cannot send more than four times as fast as sound plays.
func relaySound(ctx context.Context, from io.Reader, to io.Writer) {
	piece := make([]byte, wire.SoundFrameBytes*wire.SoundRate*soundPiece/time.Second)
	for {
		if _, err := io.ReadFull(from, piece); err != nil {
			return
		}
		if _, err := to.Write(piece); err != nil || pause.For(ctx, soundPiece/4) != nil {
			return
		}
	}
}
