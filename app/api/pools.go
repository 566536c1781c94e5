package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

func (s *Server) registerPools() {
	tags := []string{"Pools"}
	register(s, anyToken, huma.Operation{
		OperationID: "list-pools", Method: http.MethodGet, Path: "/v1/pools", Tags: tags,
		Summary: "List the pools that you can take from",
	}, func(ctx context.Context, _ *struct{}) (*body[client.PoolList], error) {
		return &body[client.PoolList]{s.Sandboxes.Pools(callerOf(ctx))}, nil
	})
	register(s, anyToken, huma.Operation{
		OperationID: "get-pool", Method: http.MethodGet, Path: "/v1/pools/{name}", Tags: tags,
		Summary: "Read a pool",
	}, func(ctx context.Context, in *named) (*body[client.Pool], error) {
		pool, err := s.Sandboxes.Pool(callerOf(ctx), in.Name)
		return &body[client.Pool]{pool}, err
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "set-pool", Method: http.MethodPut, Path: "/v1/pools/{name}", Tags: tags,
		Summary:     "Make or replace a pool",
		Description: "It fills in the background. A create with `pool` takes a sandbox from it.",
	}, func(ctx context.Context, in *namedChange[client.PoolRequest]) (*body[client.Pool], error) {
		pool, err := s.Sandboxes.SetPool(ctx, callerOf(ctx), in.Name, in.Body)
		return &body[client.Pool]{pool}, err
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "delete-pool", Method: http.MethodDelete, Path: "/v1/pools/{name}", Tags: tags,
		Summary:     "Delete a pool",
		Description: "The sandboxes that were taken from it stay.",
	}, func(_ context.Context, in *named) (*struct{}, error) { return nil, s.Sandboxes.DeletePool(in.Name) })
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-templates", Method: http.MethodGet, Path: "/v1/templates", Tags: tags,
		Summary: "List the templates that sandboxes start from",
	}, func(context.Context, *struct{}) (*body[client.TemplateList], error) {
		return &body[client.TemplateList]{s.Sandboxes.Templates()}, nil
	})
}
