package api

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/history"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const eventStreamType = "text/event-stream"

func (s *Server) registerExec() {
	tags := []string{"Commands"}
	register(s, anyToken, huma.Operation{
		OperationID: "exec", Method: http.MethodPost, Path: sandboxPath + "/exec", Tags: tags,
		Summary: "Run a command",
		Responses: map[string]*huma.Response{"200": {
			Description: "How it ended, or with background its id. A stream has the events stdout and stderr, then exit or error.",
			Content: map[string]*huma.MediaType{
				"application/json": {Schema: &huma.Schema{OneOf: []*huma.Schema{schemaOf[client.ExecResult](s), schemaOf[client.ExecStarted](s)}}},
				eventStreamType: {Schema: &huma.Schema{OneOf: []*huma.Schema{
					schemaOf[client.ExecOutput](s), schemaOf[client.ExecExit](s), schemaOf[client.StreamError](s),
				}}},
			},
		}},
	}, s.exec)
	register(s, anyToken, huma.Operation{
		OperationID: "get-process", Method: http.MethodGet, Path: sandboxPath + "/processes/{id}", Tags: tags,
		Summary: "Read a background command's state and latest output",
	}, s.getProcess)
	register(s, anyToken, huma.Operation{
		OperationID: "stop-process", Method: http.MethodDelete, Path: sandboxPath + "/processes/{id}", Tags: tags,
		Summary: "End a background command and all that it started",
	}, s.stopProcess)
}

func schemaOf[T any](s *Server) *huma.Schema { return content[T](s, "")[""].Schema }

type execInput struct {
	Ref    string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Accept string `header:"Accept" doc:"text/event-stream streams the output."`
	Body   client.ExecRequest
}

func (s *Server) exec(ctx context.Context, in *execInput) (*huma.StreamResponse, error) {
	if in.Body.Root {
		if err := requireOwner(ctx, "root"); err != nil {
			return nil, err
		}
	}
	encoding, err := parseEncoding(in.Body.Encoding)
	if err != nil {
		return nil, err
	}
	command, err := checkCommand(in.Body, encoding, s.config())
	if err != nil {
		return nil, err
	}
	command.Owner = callerOf(ctx).Owner
	return s.streamFromGuest(func(w http.ResponseWriter, r *http.Request, use *sandbox.Use) error {
		switch {
		case in.Body.Background:
			return s.startCommand(r.Context(), w, use, command)
		case strings.Contains(foldWord(in.Accept), eventStreamType):
			return s.streamCommand(r.Context(), w, use, command, encoding)
		}
		return s.runCommand(r.Context(), w, use, command, encoding)
	}), nil
}

func (s *Server) runCommand(ctx context.Context, w http.ResponseWriter, use *sandbox.Use, command wire.Exec, encoding ioEncoding) error {
	var stdout, stderr bytes.Buffer
	end := s.noteCommand(ctx, "Ran", command)
	exit, err := use.Machine.Guest().Exec(ctx, command, &stdout, &stderr)
	end(outcomeOf(use, exit, err))
	if err != nil {
		return err
	}
	return sendJSON(w, client.ExecResult{
		ExitCode: exit.Code, TimedOut: exit.TimedOut, Truncated: exit.Truncated,
		Stdout: encoding.encode(stdout.Bytes()), Stderr: encoding.encode(stderr.Bytes()),
	})
}

func (s *Server) startCommand(ctx context.Context, w http.ResponseWriter, use *sandbox.Use, command wire.Exec) error {
	end := s.noteCommand(ctx, "Started", command)
	id, err := use.Machine.Guest().Spawn(ctx, command)
	if err != nil {
		end(history.Outcome{Err: use.Explain(err)})
	}
	if fault.Is(err, fault.TooLarge) {
		return settings.Processes.Refusal(s.config(), fault.NoCapacity, "The number of running background commands")
	}
	if err != nil {
		return err
	}
	end(history.Outcome{Reason: "It runs in the background as " + id + "."})
	use.Background(id)
	return sendJSON(w, client.ExecStarted{ID: id})
}

func sendJSON(w http.ResponseWriter, answer any) error {
	w.Header().Set("Content-Type", "application/json")
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false) // as huma's answers are
	return out.Encode(answer)
}

type getProcessInput struct {
	Ref      string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID       string `path:"id"`
	Encoding string `query:"encoding" doc:"text (the default) or base64."`
}

func (s *Server) getProcess(ctx context.Context, in *getProcessInput) (*body[client.Process], error) {
	encoding, err := parseEncoding(in.Encoding)
	if err != nil {
		return nil, err
	}
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.Process, error) {
		p, err := use.Machine.Guest().Process(ctx, in.ID, settings.OutputBytes.In(s.config()))
		process := client.Process{
			ID: in.ID, Running: p.Running, Truncated: p.Exit.Truncated,
			Stdout: encoding.encode(p.Stdout), Stderr: encoding.encode(p.Stderr),
		}
		if !p.Running {
			process.ExitCode, process.TimedOut = &p.Exit.Code, p.Exit.TimedOut
		}
		return process, err
	})
}

type stopProcessInput struct {
	Ref string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID  string `path:"id"`
}

func (s *Server) stopProcess(ctx context.Context, in *stopProcessInput) (*struct{}, error) {
	return nil, withGuest(ctx, func(ctx context.Context, use *sandbox.Use) error {
		err := use.Machine.Guest().KillProcess(ctx, in.ID)
		s.witness(ctx).Exec(fmt.Sprintf("Stopped the background command %.64s", in.ID), use.Explain(err))
		return err
	})
}
