package desktop

import (
	"context"
	"net"
	"time"

	"belljar/guest/account"
	"belljar/guest/agent"
	"belljar/guest/atspi"
	"belljar/guest/files"
	"belljar/guest/process"
	"belljar/guest/wire"
)

// locatePatience is what a desktop that is never idle costs a click on an element.
const locatePatience = 2 * time.Second

// HandleElements adds the calls on the accessibility tree to a server.
func (s *Session) HandleElements(server *agent.Server) {
	reader := &atspi.Reader{UID: account.UID, Dial: func() (socket net.Conn, err error) {
		err = files.AsUser(func() error {
			socket, err = net.Dial("unix", process.BusSocket)
			return err
		})
		return socket, err
	}}
	query(s, server, wire.OpElements, func(ctx context.Context, d *display, q wire.ElementQuery) (any, error) {
		return reader.List(ctx, d, q)
	})
	query(s, server, wire.OpLocate, func(ctx context.Context, d *display, id wire.ElementID) (any, error) {
		// Earlier input may still be moving the element, or closing a list that would take the click.
		if err := awaitCalm(ctx, d, time.Now().Add(locatePatience)); err != nil {
			return nil, err
		}
		return reader.Locate(ctx, d, id)
	})
}
