package api

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/history"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

func (s *Server) registerTerminal() {
	register(s, anyToken.orTicket(GrantTerminal), huma.Operation{
		OperationID: "terminal", Method: http.MethodGet, Path: sandboxPath + "/terminal", Tags: []string{"Commands"},
		DefaultStatus: http.StatusSwitchingProtocols,
		Summary:       "Open a shell on a terminal",
		Description:   "A WebSocket with the subprotocol " + client.TerminalProtocol + ". Binary messages are the terminal's bytes.",
		Responses: map[string]*huma.Response{"101": {
			Description: "Each text message", Content: content[client.TerminalMessage](s, "application/json"),
		}},
	}, s.openTerminal)
}

type terminalInput struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Cols int    `query:"cols" default:"80"`
	Rows int    `query:"rows" default:"24"`
}

func (s *Server) openTerminal(_ context.Context, in *terminalInput) (*huma.StreamResponse, error) {
	config := s.config()
	size, err := terminalSize(in.Cols, in.Rows, config)
	if err != nil {
		return nil, err
	}
	return s.streamFromGuest(func(w http.ResponseWriter, r *http.Request, use *sandbox.Use) error {
		if foldWord(r.Header.Get("Upgrade")) != "websocket" {
			return invalidf("This route is a WebSocket.").WithHint("Connect with a WebSocket client, or use `belljar shell`.")
		}
		ctx, end := context.WithCancelCause(r.Context())
		defer end(nil)
		shell, err := use.Machine.Guest().Terminal(ctx, wire.Terminal{Size: size, Owner: callerOf(ctx).Owner})
		if err != nil {
			return err
		}
		defer func() { _ = shell.Close() }()
		conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{client.TerminalProtocol}})
		if err != nil {
			return nil //nolint:nilerr // Accept has answered.
		}
		witness := s.witness(ctx)
		witness.Exec("Opened a terminal", nil)
		defer witness.Exec("Closed a terminal", nil)
		typing := witness.Terminal()
		defer typing.Close()
		s.serveTerminal(ctx, terminalBridge{conn, shell, typing, config, end})
		return nil
	}), nil
}

func terminalSize(cols, rows int, config *settings.Config) (wire.Size, error) {
	if err := settings.TerminalSide.Check(config, "The number of columns or rows", max(cols, rows)); err != nil {
		return wire.Size{}, err
	}
	if !allBetween(1, math.MaxUint16, cols, rows) {
		return wire.Size{}, invalidf("A terminal needs cols and rows from 1 to %d.", math.MaxUint16)
	}
	return wire.Size{Cols: uint16(cols), Rows: uint16(rows)}, nil
}

// terminalBridge joins a WebSocket to a shell. end stops both ways.
type terminalBridge struct {
	conn   *websocket.Conn
	shell  *guestlink.Terminal
	typing *history.Typing
	config *settings.Config
	end    context.CancelCauseFunc
}

func (s *Server) serveTerminal(ctx context.Context, b terminalBridge) {
	// The socket closes when the context of a read or write ends, so it has its
	// own, which leaves time to say why the terminal ended.
	socket, drop := context.WithCancel(context.WithoutCancel(ctx))
	defer drop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(partingTime, drop) })()
	var typing sync.WaitGroup
	defer typing.Wait()
	typing.Go(func() { b.end(b.passInput(socket)) })

	last := client.TerminalMessage{Type: client.TerminalError}
	if err := b.passOutput(socket); err == nil {
		last = client.TerminalMessage{Type: client.TerminalExit, ExitCode: new(b.shell.ExitCode())}
	} else {
		last.Error = s.streamError(ctx, err)
	}
	b.end(nil)
	// Neither can fail in a way that the client could still be told of.
	_ = wsjson.Write(socket, b.conn, last)
	_ = b.conn.Close(websocket.StatusNormalClosure, "")
}

// passOutput returns nil when the shell exits.
func (b terminalBridge) passOutput(socket context.Context) error {
	buffer := make([]byte, 32<<10)
	for {
		n, err := b.shell.Read(buffer)
		if err == io.EOF { //nolint:errorlint // A broken stream's error may wrap io.EOF.
			return nil
		} else if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(socket, time.Duration(settings.ResponseStallS.In(b.config))*time.Second)
		err = b.conn.Write(ctx, websocket.MessageBinary, buffer[:n])
		cancel()
		if err != nil {
			return context.Canceled
		}
	}
}

// passInput returns why no more can be typed.
func (b terminalBridge) passInput(socket context.Context) error {
	limit := int64(settings.TerminalMessage.In(b.config))
	b.conn.SetReadLimit(-1) // The library's own limit would end the socket without naming the setting.
	for {
		kind, message, err := b.conn.Reader(socket)
		if err != nil {
			return context.Canceled
		}
		data, err := io.ReadAll(io.LimitReader(message, limit+1))
		switch {
		case err != nil:
			return context.Canceled
		case int64(len(data)) > limit:
			return settings.TerminalMessage.Exceeded(b.config, "The size of the message")
		}
		if err := b.deliver(kind, data); err != nil {
			return err
		}
	}
}

func (b terminalBridge) deliver(kind websocket.MessageType, data []byte) error {
	// While the guest takes no input, nothing would notice the client going.
	stuck := time.AfterFunc(time.Duration(settings.ResponseStallS.In(b.config))*time.Second, func() {
		b.end(settings.ResponseStallS.Refusal(b.config, fault.GuestFailed, "The wait for the terminal to take its input"))
	})
	defer stuck.Stop()
	if kind == websocket.MessageBinary {
		b.typing.Bytes(data)
		_, err := b.shell.Write(data)
		return err
	}
	var message client.TerminalMessage
	if json.Unmarshal(data, &message) != nil || message.Type != client.TerminalResize {
		return invalidf("A text message to a terminal must be a resize.").
			WithHint(`Send keys as binary messages, and {"type":"resize","cols":80,"rows":24} as text.`)
	}
	size, err := terminalSize(message.Cols, message.Rows, b.config)
	if err != nil {
		return err
	}
	return b.shell.Resize(size)
}
