package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/profiles"
)

func (s *Server) registerProfiles() {
	tags := []string{"Profiles"}
	register(s, anyToken, huma.Operation{
		OperationID: "list-profiles", Method: http.MethodGet, Path: "/v1/profiles", Tags: tags,
		Summary: "List the profiles that you can name",
	}, s.listProfiles)
	register(s, anyToken, huma.Operation{
		OperationID: "get-profile", Method: http.MethodGet, Path: "/v1/profiles/{name}", Tags: tags,
		Summary: "Read a profile",
	}, s.getProfile)
	register(s, ownerOnly, huma.Operation{
		OperationID: "set-profile", Method: http.MethodPut, Path: "/v1/profiles/{name}", Tags: tags,
		Summary:     "Make or replace a profile",
		Description: "Sandboxes that exist keep what they have.",
	}, func(ctx context.Context, in *namedChange[client.Profile]) (*body[client.Profile], error) {
		if err := profiles.Put(s.Settings, in.Name, in.Body); err != nil {
			return nil, err
		}
		return s.getProfile(ctx, &named{in.Name})
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "delete-profile", Method: http.MethodDelete, Path: "/v1/profiles/{name}", Tags: tags,
		Summary:     "Remove a profile, or put a built-in one back as it was at first",
		Description: "What it remembers of the browser is erased.",
	}, func(ctx context.Context, in *named) (*struct{}, error) {
		p, err := s.getProfile(ctx, in)
		if err != nil {
			return nil, err
		}
		if err := profiles.Delete(s.Settings, s.Tokens, in.Name); err != nil {
			return nil, err
		}
		return nil, s.Browsers.Forget(p.Body.Name)
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "forget-browser", Method: http.MethodDelete, Path: "/v1/profiles/{name}/browser", Tags: tags,
		Summary:     "Erase the browser's data that a profile remembers",
		Description: "A sandbox that holds it stays signed in, but saves no more.",
	}, func(ctx context.Context, in *named) (*struct{}, error) {
		p, err := s.getProfile(ctx, in)
		if err != nil {
			return nil, err
		}
		return nil, s.Browsers.Forget(p.Body.Name)
	})
}

func (s *Server) listProfiles(ctx context.Context, _ *struct{}) (*body[client.ProfileList], error) {
	config, err := s.Settings.Current()
	if err != nil {
		return nil, err
	}
	list := profiles.List(config, callerOf(ctx))
	for i, p := range list {
		list[i] = s.withRemembered(ctx, p)
	}
	return &body[client.ProfileList]{client.ProfileList{Profiles: list}}, nil
}

func (s *Server) getProfile(ctx context.Context, in *named) (*body[client.Profile], error) {
	config, err := s.Settings.Current()
	if err != nil {
		return nil, err
	}
	p, err := profiles.Get(config, callerOf(ctx), in.Name)
	return &body[client.Profile]{s.withRemembered(ctx, p)}, err
}

func (s *Server) withRemembered(ctx context.Context, p client.Profile) client.Profile {
	if callerOf(ctx).Owner {
		p.Remembered = s.Browsers.Describe(p.Name)
	}
	return p
}
