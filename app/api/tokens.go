package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

func (s *Server) registerTokens() {
	tags := []string{"Tokens"}
	register(s, ownerOnly, huma.Operation{
		OperationID: "create-token", Method: http.MethodPost, Path: "/v1/tokens", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary:     "Make one more agent token",
		Description: "The token is shown this once; only its hash is stored.",
	}, s.createToken)
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-tokens", Method: http.MethodGet, Path: "/v1/tokens", Tags: tags,
		Summary: "List the agent tokens",
	}, s.listTokens)
	register(s, ownerOnly, huma.Operation{
		OperationID: "delete-token", Method: http.MethodDelete, Path: "/v1/tokens/{name}", Tags: tags,
		Summary:     "Revoke an agent token",
		Description: "Its open calls and viewer links end, and its sandboxes are left to the owner. Deleting the token named agent puts a new one in agent.token.",
	}, s.deleteToken)
}

func (s *Server) createToken(_ context.Context, in *body[client.TokenRequest]) (*body[client.Token], error) {
	caller, secret, err := s.Tokens.Create(in.Body.Name, in.Body.Profile, s.config())
	if err != nil {
		return nil, err
	}
	s.Log.Info("token made", "name", caller.Name)
	return &body[client.Token]{client.Token{Name: caller.Name, Profile: caller.Profile, CreatedAt: caller.CreatedAt, Token: secret}}, nil
}

func (s *Server) listTokens(context.Context, *struct{}) (*body[client.TokenList], error) {
	var list client.TokenList
	for _, caller := range s.Tokens.Agents() {
		list.Tokens = append(list.Tokens, client.Token{Name: caller.Name, Profile: caller.Profile, CreatedAt: caller.CreatedAt})
	}
	return &body[client.TokenList]{list}, nil
}

type tokenName struct {
	Name string `path:"name"`
}

func (s *Server) deleteToken(_ context.Context, in *tokenName) (*struct{}, error) {
	if err := s.Tokens.Delete(in.Name); err != nil {
		return nil, err
	}
	s.Log.Info("token deleted", "name", in.Name)
	return nil, nil
}
