package guestlink

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"time"

	"belljar/app/fault"
	"belljar/guest/wire"
)

// overrun is how long after a command's time-out the guest may take to report it.
const overrun = 30 * time.Second

// processID is what an id must look like, since it goes into URLs.
var processID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// Exec runs a command and copies its output. If ctx ends, the command is killed.
func (l *Link) Exec(ctx context.Context, req wire.Exec, stdout, stderr io.Writer) (wire.Exit, error) {
	return l.ExecStream(ctx, req, func() {}, stdout, stderr)
}

// ExecStream is Exec that calls started once the command runs, before any output.
func (l *Link) ExecStream(ctx context.Context, req wire.Exec, started func(), stdout, stderr io.Writer) (wire.Exit, error) {
	return l.execute(ctx, wire.OpExec, req, started, stdout, stderr)
}

func (l *Link) execute(ctx context.Context, op wire.Op, req wire.Exec, started func(), stdout, stderr io.Writer) (wire.Exit, error) {
	if req.TimeoutMS > 0 {
		late := fault.New(fault.GuestFailed, "The sandbox did not end the command at its time-out.").WithHint("Restart the sandbox.")
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(req.TimeoutMS)*time.Millisecond+overrun, late)
		defer cancel()
	}
	c, err := l.Begin(ctx, op, req, nil)
	if err != nil {
		return wire.Exit{}, err
	}
	defer func() { _ = c.Close() }()
	started()

	sinks := map[wire.FrameKind]io.Writer{wire.FrameData: stdout, wire.FrameStderr: stderr}
	sent := map[wire.FrameKind]int{}
	for {
		kind, payload, err := wire.ReadFrame(c, wire.MaxChunk)
		if err != nil {
			return wire.Exit{}, c.Explain(err)
		}
		if kind == wire.FrameExit {
			var exit wire.Exit
			err := wire.Decode(payload, &exit)
			return exit, c.Explain(err)
		}
		sink, known := sinks[kind]
		if sent[kind] += len(payload); !known || req.MaxOutput > 0 && sent[kind] > req.MaxOutput {
			return wire.Exit{}, l.Violated(fmt.Errorf("%w: output of kind %d, %d bytes in all", wire.ErrProtocol, kind, sent[kind]))
		}
		if _, err := sink.Write(payload); err != nil {
			return wire.Exit{}, err
		}
	}
}

// Spawn starts a command in the background.
func (l *Link) Spawn(ctx context.Context, req wire.Exec) (string, error) {
	var started wire.ProcessID
	if err := l.do(ctx, wire.OpSpawn, req, &started, shortAnswer); err != nil {
		return "", err
	}
	if !processID.MatchString(started.ID) {
		return "", l.Violated(fmt.Errorf("%w: a malformed process id", wire.ErrProtocol))
	}
	return started.ID, nil
}

// Process reads a background command's state, with the last maxOutput bytes of
// each of its outputs.
func (l *Link) Process(ctx context.Context, id string, maxOutput int) (wire.Process, error) {
	var p wire.Process
	// Two outputs in base64 take 8/3 of the room of one.
	err := l.do(ctx, wire.OpProcess, wire.ProcessQuery{ID: id, MaxOutput: maxOutput}, &p, 3*maxOutput+shortAnswer)
	return p, err
}

// KillProcess ends a background command and all that it started.
func (l *Link) KillProcess(ctx context.Context, id string) error {
	return l.do(ctx, wire.OpKill, wire.ProcessID{ID: id}, nil, shortAnswer)
}

// Freeze halts the commands and terminals that are not the owner's, or lets them go on.
func (l *Link) Freeze(ctx context.Context, frozen bool) error {
	return l.do(ctx, wire.OpFreeze, wire.Freeze{Frozen: frozen}, nil, shortAnswer)
}
