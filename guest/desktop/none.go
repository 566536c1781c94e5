package desktop

import (
	"context"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// HandleNone refuses the calls that need a desktop, in a guest that has none.
func HandleNone(server *agent.Server) {
	for _, op := range []wire.Op{
		wire.OpReady, wire.OpScreen, wire.OpKeepScreen, wire.OpScreenSize, wire.OpSound, wire.OpInput, wire.OpWindows, wire.OpWindow,
		wire.OpOpen, wire.OpClipboard, wire.OpSetClipboard, wire.OpElements, wire.OpLocate,
	} {
		agent.Command(server, op, func(context.Context, any) error {
			return wire.Errorf(wire.Unsupported, "This sandbox's image has no desktop, so it has no screen. Commands and files work.")
		})
	}
}
