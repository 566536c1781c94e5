package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/remotes"
)

type remoteName struct {
	Name string `path:"name"`
}

type remoteChange struct {
	Name string `path:"name"`
	Body client.RemoteSettings
}

func (s *Server) registerRemotes() {
	s.registerTunnel()
	op := func(id, method, path, summary, description string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: path, Tags: []string{"Other machines"}, Summary: summary, Description: description}
	}
	register(s, anyToken, op("list-remotes", http.MethodGet, "/v1/remotes", "List the attached machines that you can use", ""),
		func(ctx context.Context, _ *struct{}) (*body[client.RemoteList], error) {
			return &body[client.RemoteList]{client.RemoteList{Remotes: remotes.List(ctx, s.seats(ctx))}}, nil
		})
	add := op("add-remote", http.MethodPost, "/v1/remotes", "Attach another machine's daemon", "It must answer, and take the token.")
	add.DefaultStatus = http.StatusCreated
	register(s, ownerOnly, add, func(ctx context.Context, in *body[client.RemoteRequest]) (*body[client.Remote], error) {
		remote, err := s.Remotes.Add(ctx, in.Body)
		return &body[client.Remote]{remote}, err
	})
	register(s, ownerOnly, op("update-remote", http.MethodPatch, "/v1/remotes/{name}", "Change how a machine is reached, or offer it to agents",
		"A change ends the calls that are open to it."),
		func(ctx context.Context, in *remoteChange) (*body[client.Remote], error) {
			remote, err := s.Remotes.Update(ctx, in.Name, in.Body)
			return &body[client.Remote]{remote}, err
		})
	register(s, ownerOnly, op("remove-remote", http.MethodDelete, "/v1/remotes/{name}", "Detach a machine", "Its sandboxes run on."),
		func(ctx context.Context, in *remoteName) (*struct{}, error) {
			return nil, s.Remotes.Remove(ctx, in.Name)
		})

	register(s, ownerOnly, op("get-listener", http.MethodGet, "/v1/listener", "Say where other machines reach this daemon", ""),
		func(context.Context, *struct{}) (*body[client.Listener], error) {
			return &body[client.Listener]{s.Listener.State()}, nil
		})
	register(s, ownerOnly, op("set-listener", http.MethodPut, "/v1/listener", "Let other machines reach this daemon over TLS, or stop that",
		"It holds at once, and is saved as the setting remotes.listen."),
		func(_ context.Context, in *body[client.Listener]) (*body[client.Listener], error) {
			err := s.Listener.Set(in.Body.Address)
			return &body[client.Listener]{s.Listener.State()}, err
		})
}
