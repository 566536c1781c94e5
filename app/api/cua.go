package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket/wsjson"
	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/cua"
	"belljar/app/fault"
	"belljar/app/sandbox"
	"belljar/app/settings"
)

// cuaPath starts the routes of a Cua link, whose clients can carry a secret nowhere
// but in the address. The log has only a route's pattern.
const cuaPath = "/cua/{secret}"

func (s *Server) registerCua() {
	tags := []string{"Cua"}
	register(s, anyToken, huma.Operation{
		OperationID: "create-cua-link", Method: http.MethodPost, Path: sandboxPath + "/cua-links", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary:     "Make a base URL for a Cua client",
		Description: "It serves Cua's /cmd, /ws, /status and /commands. The URL is shown this once.",
	}, s.createCuaLink)
	register(s, anyToken, huma.Operation{
		OperationID: "revoke-cua-link", Method: http.MethodDelete, Path: sandboxPath + "/cua-links/{id}", Tags: tags,
		Summary:     "Revoke a Cua link",
		Description: "Its connections close at once. An agent token can revoke only its own links.",
	}, func(ctx context.Context, in *cuaLinkRef) (*struct{}, error) {
		return nil, s.cuaLinks.Revoke(sandboxOf(ctx).ID(), in.ID, callerOf(ctx))
	})

	// A takeover fails each command, and leaves the connection open.
	link := access{role: RoleAgent, status: true, cuaLink: true}
	for _, route := range []struct {
		method, name, summary string
		handler               func(http.ResponseWriter, *http.Request) error
	}{
		{http.MethodPost, "cmd", "Run one of Cua's commands", s.cuaCommand},
		{http.MethodGet, "ws", "Run Cua's commands over a WebSocket", s.cuaSocket},
		{http.MethodGet, "status", "Check a Cua link", func(w http.ResponseWriter, r *http.Request) error {
			return sendJSON(w, cua.Reply{"status": "ok", "os_type": sandboxOf(r.Context()).View().OS, "features": []string{}})
		}},
		{http.MethodGet, "commands", "List Cua's commands", func(w http.ResponseWriter, _ *http.Request) error { return sendJSON(w, cua.Catalogue()) }},
	} {
		s.handle(link, huma.Operation{
			OperationID: "cua-" + route.name, Method: route.method, Path: cuaPath + "/" + route.name, Tags: tags, Summary: route.summary,
			Description: "The link's secret takes the place of a token.",
			Responses:   map[string]*huma.Response{"200": {Description: "As Cua's computer-server answers"}},
		}, route.handler)
	}
}

type cuaLinkRef struct {
	Ref string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID  string `path:"id"`
}

func (s *Server) createCuaLink(ctx context.Context, in *sandboxChange[client.CuaLinkRequest]) (*body[client.CuaLink], error) {
	box, maker := sandboxOf(ctx), callerOf(ctx)
	access, leaveMaker := sandbox.Within(box.Context(), maker.Context())
	access, leaveSandbox := box.StatusAccess(access, maker)
	leave := func() { leaveSandbox(); leaveMaker() }
	link, secret, err := s.cuaLinks.Create(access, box.ID(), maker, in.Body, s.config())
	if err != nil {
		leave()
		return nil, err
	}
	context.AfterFunc(link.Life, leave)
	s.Log.Info("Cua link made", "sandbox", box.ID(), "link", link.ID, "by", maker.Name)
	return &body[client.CuaLink]{client.CuaLink{ID: link.ID, URL: s.URL() + "/cua/" + secret, ExpiresAt: link.ExpiresAt}}, nil
}

func (s *Server) admitCuaLink(p *pass, r *http.Request) error {
	link, err := s.cuaLinks.Admit(r.PathValue("secret"))
	if err != nil {
		return err
	}
	p.caller, p.linkLife = link.Maker, link.Life
	p.sandbox, err = s.Sandboxes.Find(link.Maker, link.SandboxID)
	return err
}

func (s *Server) runCua(ctx context.Context, request cua.Request) cua.Reply {
	var reply cua.Reply
	err := s.withComputer(ctx, func(ctx context.Context, c computer) (err error) {
		reply, err = request.Run(ctx, c)
		return err
	})
	if err != nil {
		s.problem(ctx, err) //nolint:errcheck // This logs it.
	}
	return cua.Answer(reply, err)
}

// cuaCommand answers a command that has begun with 200 and one frame, whatever became
// of it. A client sends it again after anything else.
func (s *Server) cuaCommand(w http.ResponseWriter, r *http.Request) error {
	if err := s.bufferJSON(w, r, true); err != nil {
		return err
	}
	data, _ := io.ReadAll(r.Body) // It is in memory.
	request, err := cua.Parse(data)
	if err != nil {
		writeProblem(w, newProblem(http.StatusBadRequest, fault.From(err)))
		return nil
	}
	frame, err := json.Marshal(s.runCua(r.Context(), request))
	if err == nil {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, err = fmt.Fprintf(w, "data: %s\n\n", frame)
	}
	return err
}

func (s *Server) cuaSocket(w http.ResponseWriter, r *http.Request) error {
	socket, err := acceptSocket(w, r, "cua")
	if err != nil {
		return err
	}
	defer socket.CloseNow()
	socket.SetReadLimit(int64(settings.RequestBytes.In(s.config())))
	// Reading goes on during a command, to answer pings and to see the client go.
	ctx, gone := context.WithCancel(r.Context())
	defer gone()
	messages := make(chan []byte, 1)
	go func() {
		defer close(messages)
		defer gone()
		for {
			_, message, err := socket.Read(ctx)
			if err != nil {
				return
			}
			select {
			case messages <- message:
			case <-ctx.Done():
			}
		}
	}()
	defer s.letGo(r.Context())
	for message := range messages {
		if _, err := s.cuaLinks.Admit(r.PathValue("secret")); err != nil {
			return err
		}
		request, err := cua.Parse(message)
		reply := cua.Answer(nil, err)
		if err == nil {
			reply = s.runCua(ctx, request)
		}
		if wsjson.Write(ctx, socket, reply) != nil {
			break
		}
	}
	return nil
}

// letGo releases what a client that has gone left held down.
func (s *Server) letGo(ctx context.Context) {
	_ = s.withComputer(context.WithoutCancel(ctx), func(ctx context.Context, c computer) error { // With no guest, nothing is down.
		c.use.Input.ReleaseIfIdle(ctx)
		return nil
	})
}
