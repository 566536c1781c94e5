package process

import (
	"context"
	"io"

	"belljar/guest/agent"
	"belljar/guest/wire"
)

// Exec serves wire.OpExec.
func (r *Runner) Exec(c *agent.Call, req wire.Exec) error {
	j, err := r.startJob(req)
	if err != nil {
		return err
	}
	defer r.retire(j.group)
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	context.AfterFunc(c.Context(), func() {
		if !j.freezer.frozen() {
			kill()
		}
	})
	_ = c.Answer(nil) // If the host has gone, the job is killed.
	stdout := &frameWriter{to: c, kind: wire.FrameData, limit: req.MaxOutput}
	stderr := &frameWriter{to: c, kind: wire.FrameStderr, limit: req.MaxOutput}
	exit := j.wait(ctx, stdout, stderr)
	exit.Truncated = stdout.dropped || stderr.dropped
	return wire.WriteJSON(c, wire.FrameExit, exit)
}

// frameWriter sends the first limit bytes as frames, or all if limit is 0.
type frameWriter struct {
	to          io.Writer
	kind        wire.FrameKind
	limit, sent int
	dropped     bool
}

func (w *frameWriter) Write(p []byte) (int, error) {
	kept := p
	if w.limit > 0 && w.sent+len(p) > w.limit {
		kept, w.dropped = p[:w.limit-w.sent], true
	}
	if w.sent += len(kept); len(kept) == 0 {
		return len(p), nil
	}
	_ = wire.WriteFrame(w.to, w.kind, kept) // A job that outlives its call must not die of a broken pipe.
	return len(p), nil
}
