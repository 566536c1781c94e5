package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

func (s *Server) registerRefused() {
	register(s, ownerOnly, huma.Operation{
		OperationID: "ask-again", Method: http.MethodDelete, Path: sandboxPath + "/refused", Tags: []string{"Approvals"},
		Summary:     "Take back a no",
		Description: "It allows nothing: the sandbox may ask again.",
	}, func(ctx context.Context, in *struct {
		Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
		Host string `query:"host" doc:"One of its refused hosts. Without it every no goes, to secrets and folders too."`
	}) (*sandboxBody, error) {
		return sandboxAfter(ctx, s.guardOf(ctx).AskAgain(in.Host))
	})
}
