package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/remotes"
	"belljar/app/sandbox"
)

// registerSandboxes adds the routes of a sandbox's life.
func (s *Server) registerSandboxes() {
	tags := []string{"Sandboxes"}
	register(s, anyToken, huma.Operation{
		OperationID: "create-sandbox", Method: http.MethodPost, Path: "/v1/sandboxes", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary:     "Make a sandbox",
		Description: "Answers 201 when it is ready, or with wait=false 202 at once.",
		Responses:   map[string]*huma.Response{"202": {Description: "It is starting", Content: content[client.Sandbox](s, "application/json")}},
		Errors:      []int{http.StatusConflict, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusInsufficientStorage},
	}, s.createSandbox)
	register(s, anyToken, huma.Operation{
		OperationID: "list-sandboxes", Method: http.MethodGet, Path: "/v1/sandboxes", Tags: tags,
		Summary: "List the sandboxes that you can use",
	}, s.listSandboxes)
	register(s, anyToken.statusOnly(), huma.Operation{
		OperationID: "get-sandbox", Method: http.MethodGet, Path: sandboxPath, Tags: tags,
		Summary: "Read a sandbox",
	}, func(ctx context.Context, _ *sandboxRef) (*sandboxBody, error) { return sandboxAfter(ctx, nil) })
	register(s, ownerOnly, huma.Operation{
		OperationID: "update-sandbox", Method: http.MethodPatch, Path: sandboxPath, Tags: tags,
		Summary: "Open a sandbox to every agent token, or close it again",
	}, updateSandbox)
	register(s, anyToken, huma.Operation{
		OperationID: "delete-sandbox", Method: http.MethodDelete, Path: sandboxPath, Tags: tags,
		Summary:     "Delete a sandbox",
		Description: "Answers once its process and disks are gone. It also cancels a create.",
	}, func(ctx context.Context, _ *sandboxRef) (*struct{}, error) { return nil, sandboxOf(ctx).Delete(ctx) })

	for _, t := range []struct {
		verb, summary string
		do            func(*sandbox.Sandbox, context.Context) error
	}{
		{"suspend", "Save a sandbox's memory to disk, or else halt it", (*sandbox.Sandbox).Suspend},
		{"resume", "Wake a suspended sandbox, or start a stopped one", (*sandbox.Sandbox).Resume},
		{"restart", "Boot a sandbox again, keeping its files", (*sandbox.Sandbox).Restart},
	} {
		register(s, anyToken, huma.Operation{
			OperationID: t.verb + "-sandbox", Method: http.MethodPost, Path: sandboxPath + "/" + t.verb, Tags: tags, Summary: t.summary,
		}, func(ctx context.Context, _ *sandboxRef) (*sandboxBody, error) {
			if t.verb != "suspend" && requireOwner(ctx, t.verb) == nil {
				if err := sandboxOf(ctx).Release(); err != nil {
					return nil, err
				}
			}
			return sandboxAfter(ctx, t.do(sandboxOf(ctx), ctx))
		})
	}
	register(s, anyToken, huma.Operation{
		OperationID: "resize-sandbox", Method: http.MethodPost, Path: sandboxPath + "/resize", Tags: tags,
		Summary:     "Change a sandbox's processors, memory, disk or screen",
		Description: "A sandbox that is not stopped restarts, keeping its files. A disk can only grow. A new screen alone restarts it only if PUT S/screen cannot reach that size.",
	}, func(ctx context.Context, in *sandboxChange[client.ResizeRequest]) (*sandboxBody, error) {
		if err := s.keepsTasksScreen(ctx, in.Body.Screen); err != nil {
			return nil, err
		}
		return sandboxAfter(ctx, sandboxOf(ctx).Resize(ctx, in.Body))
	})
	register(s, anyToken, huma.Operation{
		OperationID: "set-lifetime", Method: http.MethodPut, Path: sandboxPath + "/lifetime", Tags: tags,
		Summary: "Set when a sandbox expires, counted from now",
	}, func(ctx context.Context, in *sandboxChange[client.LifetimeRequest]) (*sandboxBody, error) {
		return sandboxAfter(ctx, sandboxOf(ctx).SetLifetime(ctx, in.Body))
	})
}

type sandboxBody = body[client.Sandbox]

// sandboxChange is the input of a route that sends a sandbox a JSON body.
type sandboxChange[T any] struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Body T
}

// sandboxAfter answers with the sandbox as it now is, unless a change failed.
func sandboxAfter(ctx context.Context, err error) (*sandboxBody, error) {
	if err != nil {
		return nil, err
	}
	return &sandboxBody{sandbox.ViewFor(callerOf(ctx), sandboxOf(ctx).View())}, nil
}

type createInput struct {
	// Wait is no bool, because huma would replace false with the default.
	Wait     string `query:"wait" enum:"true,false" default:"true" doc:"Whether to answer only when the sandbox is ready."`
	RetryKey string `header:"Idempotency-Key" doc:"Repeating a request with the same key makes no second sandbox."`
	Body     client.CreateRequest
}

type createOutput struct {
	Status   int
	Location string `header:"Location"`
	Body     client.Sandbox
}

func (s *Server) createSandbox(ctx context.Context, in *createInput) (*createOutput, error) {
	create, status := s.Sandboxes.Create, http.StatusCreated
	if in.Wait == "false" {
		create, status = s.Sandboxes.CreateAsync, http.StatusAccepted
	}
	if seat, err := s.place(ctx, in.Body); err != nil {
		return nil, err
	} else if seat != nil {
		return createFar(ctx, seat, in, status)
	}
	made, err := create(ctx, sandbox.Order{Caller: callerOf(ctx), Request: in.Body, RetryKey: in.RetryKey})
	if err != nil {
		return nil, err
	}
	return &createOutput{Status: status, Location: "/v1/sandboxes/" + made.ID(), Body: sandbox.ViewFor(callerOf(ctx), made.View())}, nil
}

type listInput struct {
	Labels []string `query:"label,explode" doc:"key=value, or key for any value. A sandbox must match them all."`
}

func (s *Server) listSandboxes(ctx context.Context, in *listInput) (*body[client.SandboxList], error) {
	list := s.Sandboxes.List(callerOf(ctx), in.Labels)
	theirs, warnings := remotes.Sandboxes(ctx, s.seats(ctx), in.Labels)
	list.Sandboxes, list.Warnings = append(list.Sandboxes, theirs...), append(list.Warnings, warnings...)
	if s.Halt.Stopped() {
		list.Warnings = append(list.Warnings, client.AgentsStopped)
	}
	return &body[client.SandboxList]{list}, nil
}

func updateSandbox(ctx context.Context, in *sandboxChange[client.UpdateRequest]) (*sandboxBody, error) {
	if in.Body.Agents == nil {
		return sandboxAfter(ctx, nil)
	}
	return sandboxAfter(ctx, sandboxOf(ctx).SetAgents(*in.Body.Agents))
}
