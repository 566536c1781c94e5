//go:build guest

package timeline

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// viewer does what the viewer's page does with a link.
type viewer struct {
	box
	ticket string
	api    *client.Client
}

func (b box) viewer(t *testing.T, maker *client.Client, req client.ViewerLinkRequest) viewer {
	t.Helper()
	_, ticket, _ := strings.Cut(must(maker.ViewerLink(t.Context(), b.id, req))(t).URL, "#ticket=")
	return viewer{b, ticket, client.New(b.URL, ticket)}
}

func (v viewer) dial(t *testing.T, route, protocol string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(patient(t), v.URL+"/v1/sandboxes/"+v.id+route,
		&websocket.DialOptions{Subprotocols: []string{protocol, client.TicketProtocol + v.ticket}})
	if err == nil {
		t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, err
}

// state returns the messages of the state stream.
func (v viewer) state(t *testing.T) <-chan client.ViewerMessage {
	conn, messages := must(v.dial(t, "/viewer/state", client.ViewerStateProtocol))(t), make(chan client.ViewerMessage, 10_000)
	go func() {
		defer close(messages)
		for {
			var m client.ViewerMessage
			if wsjson.Read(context.Background(), conn, &m) != nil {
				return
			}
			messages <- m
		}
	}()
	return messages
}

// until returns the messages before the first that is wanted.
func until(t *testing.T, messages <-chan client.ViewerMessage, wanted func(client.ViewerMessage) bool) (before []client.ViewerMessage) {
	t.Helper()
	for ctx := patient(t); ; {
		select {
		case m, open := <-messages:
			require.True(t, open, "the state stream ended")
			if wanted(m) {
				return before
			}
			before = append(before, m)
		case <-ctx.Done():
			t.Fatalf("the message never came, after %+v", before)
		}
	}
}

// remote is an RFB client that only sends input.
type remote struct{ net.Conn }

func (v viewer) screen(t *testing.T) remote {
	t.Helper()
	conn := websocket.NetConn(t.Context(), must(v.dial(t, "/viewer/screen", client.ViewerScreenProtocol))(t), websocket.MessageBinary)
	for _, step := range []struct {
		read int
		send string
	}{{12, "RFB 003.008\n"}, {2, "\x01"}, {4, "\x01"}} {
		must(io.ReadFull(conn, make([]byte, step.read)))(t)
		must(io.WriteString(conn, step.send))(t)
	}
	must(io.ReadFull(conn, make([]byte, 24+len("Belljar"))))(t)
	return remote{conn}
}

func (r remote) click(t *testing.T, x, y uint16) {
	for _, buttons := range []byte{1, 0} {
		must(r.Write(binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16([]byte{5, buttons}, x), y)))(t)
	}
}

func (r remote) typeText(t *testing.T, text string) {
	for _, key := range text {
		if key == '\n' {
			key = 0xff0d
		}
		for _, down := range []byte{1, 0} {
			must(r.Write(binary.BigEndian.AppendUint32([]byte{4, down, 0, 0}, uint32(key))))(t)
		}
	}
}
