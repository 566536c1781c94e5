package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/client"
	"belljar/app/folders"
)

func (s *Server) registerFolders() {
	tags := []string{"Folders"}
	register(s, ownerOnly.orDeleted(), huma.Operation{
		OperationID: "list-folders", Method: http.MethodGet, Path: sandboxPath + "/folders", Tags: tags,
		Summary: "List the shared folders, with what was left out of each",
	}, s.listFolders)
	register(s, ownerOnly, huma.Operation{
		OperationID: "share-folder", Method: http.MethodPost, Path: sandboxPath + "/folders", Tags: tags,
		Summary:     "Copy one more folder in",
		Description: "Whole or not at all. Closing the connection cancels it.",
		Responses:   copyResponses[client.SharedFolder](s),
	}, s.shareFolder)
	register(s, ownerOnly, huma.Operation{
		OperationID: "refresh-folders", Method: http.MethodPost, Path: sandboxPath + "/folders/refresh", Tags: tags,
		Summary:   "Copy the host's later edits in",
		Responses: copyResponses[client.FolderList](s),
	}, s.refreshFolders)
}

func copyResponses[T any](s *Server) map[string]*huma.Response {
	return map[string]*huma.Response{"200": {
		Description: "What was copied and left out. A stream has progress events, then done or error.",
		Content: map[string]*huma.MediaType{
			"application/json": {Schema: schemaOf[T](s)},
			eventStreamType: {Schema: &huma.Schema{OneOf: []*huma.Schema{
				schemaOf[client.Progress](s), schemaOf[T](s), schemaOf[client.StreamError](s),
			}}},
		},
	}}
}

func (s *Server) listFolders(ctx context.Context, _ *sandboxRef) (*body[client.FolderList], error) {
	return askHolding(ctx, s, func(h *folders.Holding) (client.FolderList, error) { return h.Folders(), nil })
}

type shareInput struct {
	Ref    string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Accept string `header:"Accept" doc:"text/event-stream streams the progress."`
	Body   client.Folder
}

func (s *Server) shareFolder(_ context.Context, in *shareInput) (*huma.StreamResponse, error) {
	return s.streamCopy(in.Accept, func(ctx context.Context, progress func(client.Progress)) (any, error) {
		return s.Folders.Share(ctx, sandboxOf(ctx), in.Body, progress)
	}), nil
}

type refreshInput struct {
	Ref    string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Accept string `header:"Accept" doc:"text/event-stream streams the progress."`
}

func (s *Server) refreshFolders(_ context.Context, in *refreshInput) (*huma.StreamResponse, error) {
	return s.streamCopy(in.Accept, func(ctx context.Context, progress func(client.Progress)) (any, error) {
		return s.Folders.Refresh(ctx, sandboxOf(ctx), progress)
	}), nil
}

type copyFunc func(context.Context, func(client.Progress)) (any, error)

func (s *Server) streamCopy(accept string, work copyFunc) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		r, w := humago.Unwrap(call)
		answer := answerCopy
		if strings.Contains(foldWord(accept), eventStreamType) {
			answer = s.followCopy
		}
		if err := answer(r.Context(), w, work); err != nil {
			s.fail(w, r, err)
		}
	}}
}

func answerCopy(ctx context.Context, w http.ResponseWriter, work copyFunc) error {
	result, err := work(ctx, func(client.Progress) {})
	if err != nil {
		return err
	}
	return sendJSON(w, result)
}

// followCopy begins the stream at the first step, so that what is refused at
// once has its own status.
func (s *Server) followCopy(ctx context.Context, w http.ResponseWriter, work copyFunc) error {
	events := &execEvents{w: w}
	defer events.end()
	send := func(name string, event any) error {
		if !events.begun {
			events.begin()
		}
		return events.send(name, event)
	}
	result, err := work(ctx, func(p client.Progress) { _ = send(client.FolderEventProgress, p) }) // If the client has gone, ctx ends.
	switch {
	case err == nil:
		return send(client.FolderEventDone, result)
	case events.begun:
		return send(client.FolderEventError, s.streamError(ctx, err))
	}
	return err
}
