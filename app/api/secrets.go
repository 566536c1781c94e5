package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

func (s *Server) registerSecrets() {
	tags := []string{"Secrets"}
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-secrets", Method: http.MethodGet, Path: "/v1/secrets", Tags: tags,
		Summary: "List the secrets, without their values",
	}, func(context.Context, *struct{}) (*body[client.SecretList], error) {
		return &body[client.SecretList]{client.SecretList{Secrets: s.Policy.Secrets.List()}}, nil
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "set-secret", Method: http.MethodPut, Path: "/v1/secrets/{name}", Tags: tags,
		Summary:     "Store or change a secret",
		Description: "What is left out stays as it is. A change holds for running sandboxes at once.",
	}, func(ctx context.Context, in *namedChange[client.SecretRequest]) (*body[client.Secret], error) {
		secret, err := s.Policy.SetSecret(ctx, in.Name, in.Body)
		return &body[client.Secret]{secret}, err
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "delete-secret", Method: http.MethodDelete, Path: "/v1/secrets/{name}", Tags: tags,
		Summary: "Forget a secret, and revoke it from every sandbox",
	}, func(ctx context.Context, in *named) (*struct{}, error) {
		return nil, s.Policy.DeleteSecret(ctx, in.Name)
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "grant-secret", Method: http.MethodPut, Path: sandboxPath + "/secrets/{name}", Tags: tags,
		Summary:     "Give a sandbox a placeholder for a secret",
		Description: "Programs that start from now on see it. It allows no host by itself.",
	}, func(ctx context.Context, in *sandboxSecret) (*sandboxBody, error) {
		return sandboxAfter(ctx, s.guardOf(ctx).GrantSecret(ctx, in.Name))
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "revoke-secret", Method: http.MethodDelete, Path: sandboxPath + "/secrets/{name}", Tags: tags,
		Summary: "Make a sandbox's placeholder worthless",
	}, func(ctx context.Context, in *sandboxSecret) (*sandboxBody, error) {
		return sandboxAfter(ctx, s.guardOf(ctx).RevokeSecret(ctx, in.Name))
	})
}

type sandboxSecret struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Name string `path:"name"`
}

// named is the input of a route about the secret or profile in its path.
type named struct {
	Name string `path:"name"`
}

// namedChange is named, with a JSON body.
type namedChange[T any] struct {
	Name string `path:"name"`
	Body T
}
