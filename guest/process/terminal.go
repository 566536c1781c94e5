package process

import (
	"io"
	"time"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// hangUpGrace is how long a shell gets to end by itself once its terminal has gone.
const hangUpGrace = 3 * time.Second

// relayInput returns when the host closes the call.
func relayInput(c *agent.Call, terminal io.Writer, resize func(wire.Size)) {
	for {
		kind, payload, err := wire.ReadFrame(c, wire.MaxChunk)
		if err != nil {
			return
		}
		var size wire.Size
		if kind == wire.FrameData {
			_, _ = terminal.Write(payload) // The shell may have ended.
		} else if kind == wire.FrameResize && wire.Decode(payload, &size) == nil {
			resize(size)
		}
	}
}
