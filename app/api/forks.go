package api

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/client"
	"belljar/app/sandbox"
)

type forkCheckpointInput struct {
	Name   string `path:"name" doc:"The checkpoint's name or ID."`
	Accept string `header:"Accept"`
	Body   client.ForkRequest
}

type forkSandboxInput struct {
	Ref    string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Accept string `header:"Accept"`
	Body   client.ForkRequest
}

func (s *Server) registerForks() {
	op := func(id, path, summary string) huma.Operation {
		op := checkpointOp(id, http.MethodPost, path+"/forks", summary)
		op.Description = "A copy that fails stops no other. With Accept: text/event-stream, an event named fork tells of each as it is ready or fails, and one named done has the list."
		answers := content[client.ForkList](s, "application/json")
		answers[eventStreamType] = content[client.Fork](s, eventStreamType)[eventStreamType]
		op.Responses = map[string]*huma.Response{"200": {Description: "What became of each copy", Content: answers}}
		return op
	}
	register(s, anyToken, op("fork-checkpoint", checkpointPath, "Make new sandboxes from a checkpoint"),
		func(ctx context.Context, in *forkCheckpointInput) (*huma.StreamResponse, error) {
			return s.fork(ctx, "checkpoint:"+strings.TrimSpace(in.Name), in.Accept, in.Body), nil
		})
	register(s, anyToken, op("fork-sandbox", sandboxPath, "Make new sandboxes from one as it is now"),
		func(ctx context.Context, in *forkSandboxInput) (*huma.StreamResponse, error) {
			return s.fork(ctx, "local:"+sandboxOf(ctx).ID(), in.Accept, in.Body), nil
		})
}

// fork sends nothing before the first copy's outcome, so that a refusal keeps its status.
func (s *Server) fork(ctx context.Context, from, accept string, req client.ForkRequest) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		r, w := humago.Unwrap(call)
		events := &execEvents{w: w}
		defer events.end()
		var mu sync.Mutex
		var list client.ForkList
		err := s.Sandboxes.Fork(ctx, callerOf(ctx), from, req, func(index int, made *sandbox.Sandbox, err error) {
			fork := client.Fork{Index: index}
			if err != nil {
				fork.Error = s.streamError(ctx, err)
			} else {
				fork.Sandbox = new(sandbox.ViewFor(callerOf(ctx), made.View()))
			}
			mu.Lock()
			defer mu.Unlock()
			if list.Forks = append(list.Forks, fork); strings.Contains(strings.ToLower(accept), eventStreamType) {
				if !events.begun {
					events.begin()
				}
				_ = events.send(client.ForkEventFork, fork) // If the client has gone, ctx ends.
			}
		})
		slices.SortFunc(list.Forks, func(a, b client.Fork) int { return a.Index - b.Index })
		if events.begun {
			err = events.send(client.ForkEventDone, list)
		} else if err == nil {
			w.Header().Set("Content-Type", "application/json")
			err = s.huma.Marshal(w, "application/json", list)
		}
		if err != nil {
			s.fail(w, r, err)
		}
	}}
}
