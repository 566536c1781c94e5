package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/guest/wire"
)

// streamCommand answers with server-sent events, once the command has started.
func (s *Server) streamCommand(ctx context.Context, w http.ResponseWriter, use *sandbox.Use, command wire.Exec, encoding ioEncoding) error {
	command.MaxOutput = 0
	events := &execEvents{w: w}
	defer events.end()
	stdout, stderr := events.output(client.ExecEventStdout, encoding), events.output(client.ExecEventStderr, encoding)
	end := s.noteCommand(ctx, "Ran", command)
	exit, err := use.Machine.Guest().ExecStream(ctx, command, events.begin, stdout, stderr)
	end(outcomeOf(use, exit, err))
	if !events.begun {
		return err
	}
	if closeErr := errors.Join(stdout.Close(), stderr.Close()); closeErr != nil {
		return closeErr
	}
	if err != nil {
		return events.send(client.ExecEventError, s.streamError(ctx, err))
	}
	return events.send(client.ExecEventExit, client.ExecExit{ExitCode: exit.Code, TimedOut: exit.TimedOut})
}

// streamError is the form that an error takes after its answer has begun.
func (s *Server) streamError(ctx context.Context, err error) *client.StreamError {
	p := s.problem(ctx, err)
	return &client.StreamError{Status: p.Status, Code: p.Code, Detail: p.Detail, Hint: p.Hint}
}

// execEvents writes a command's events, and a comment whenever it has been quiet.
type execEvents struct {
	w     http.ResponseWriter
	begun bool

	mu    sync.Mutex
	quiet *time.Timer // nil unless the stream is open
}

func (e *execEvents) begin() {
	e.begun = true
	e.w.Header().Set("Content-Type", eventStreamType)
	e.mu.Lock()
	e.quiet = time.AfterFunc(heartbeat, func() { _ = e.write(":\n\n") })
	e.mu.Unlock()
	_ = e.write("") // If the client has gone, the command's context ends.
}

func (e *execEvents) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.quiet != nil {
		e.quiet.Stop()
		e.quiet = nil
	}
}

func (e *execEvents) send(name string, event any) error {
	data, err := json.Marshal(event)
	if err != nil {
		return err
	}
	return e.write(fmt.Sprintf("event: %s\ndata: %s\n\n", name, data))
}

func (e *execEvents) write(text string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.quiet == nil {
		return io.ErrClosedPipe
	}
	e.quiet.Reset(heartbeat)
	if _, err := io.WriteString(e.w, text); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}

// output makes an event of each write. As text, the start of a character is
// held back until its end comes, or until Close.
func (e *execEvents) output(name string, encoding ioEncoding) io.WriteCloser {
	out := execOutput{e, name, encoding}
	if encoding == client.EncodingText {
		return transform.NewWriter(out, unicode.UTF8.NewDecoder())
	}
	return out
}

type execOutput struct {
	events   *execEvents
	name     string
	encoding ioEncoding
}

func (o execOutput) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	return len(p), o.events.send(o.name, client.ExecOutput{Data: o.encoding.encode(p)})
}

func (execOutput) Close() error { return nil }
