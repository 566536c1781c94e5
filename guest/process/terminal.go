package process

import (
	"io"
	"time"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// hangUpGrace is how long a shell gets to end by itself once its terminal has gone.
const hangUpGrace = 3 * time.Second

// Terminal serves wire.OpTerminal.
func (r *Runner) Terminal(c *agent.Call, req wire.Terminal) error {
	cmd, err := r.Command(terminalShell())
	if err != nil {
		return err
	}
	f := r.freezerOf(req.Owner)
	group, err := r.newJobGroup(f.group)
	if err != nil {
		return err
	}
	defer r.retire(group)
	con, err := startOnConsole(f, group, cmd, req.Size)
	if err != nil {
		return err
	}
	defer closeAll(con.input)
	_ = c.Answer(nil) // If the host has gone, the read below hangs up.

	go func() {
		relayInput(c, con.input, con.resize)
		c.Abandon()
		if f.frozen() {
			// Its jobs go on after the thaw, and the shell ends when it next reads.
			_, _ = con.input.WriteString(endOfInput)
			return
		}
		time.AfterFunc(hangUpGrace, func() { _ = cmd.Process.Kill() })
		con.hangUp()
	}()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		pump(con.output, &frameWriter{to: c, kind: wire.FrameData})
	}()
	_ = cmd.Wait() // The status says it all.
	con.finish()
	_ = con.output.SetReadDeadline(time.Now().Add(outputGrace))
	<-copied
	return wire.WriteJSON(c, wire.FrameExit, wire.Exit{Code: exitCode(cmd.ProcessState)})
}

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
