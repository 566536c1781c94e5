package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

type blockedInput struct {
	Ref   string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	After int64  `query:"after" minimum:"0" doc:"The last of an earlier answer."`
}

func (s *Server) registerBlocked() {
	register(s, anyToken, huma.Operation{
		OperationID: "list-blocked", Method: http.MethodGet, Path: sandboxPath + "/blocked", Tags: []string{"Approvals"},
		Summary: "List the hosts that were refused, or that wait for the owner's answer",
	}, func(ctx context.Context, in *blockedInput) (*body[client.BlockedList], error) {
		return &body[client.BlockedList]{s.guardOf(ctx).Blocked(in.After)}, nil
	})
}
