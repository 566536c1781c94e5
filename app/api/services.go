package api

import (
	"context"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

func (s *Server) registerForwards() {
	tags := []string{"Services"}
	register(s, ownerOnly.servedHere(), huma.Operation{
		OperationID: "create-forward", Method: http.MethodPost, Path: sandboxPath + "/forwards", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary: "Open a port on loopback that leads to one in the sandbox",
	}, s.createForward)
	register(s, ownerOnly.servedHere(), huma.Operation{
		OperationID: "list-forwards", Method: http.MethodGet, Path: sandboxPath + "/forwards", Tags: tags,
		Summary: "List a sandbox's forwards",
	}, func(ctx context.Context, _ *sandboxRef) (*body[client.ForwardList], error) {
		return &body[client.ForwardList]{s.Services.Forwards(servedOf(ctx))}, nil
	})
	register(s, ownerOnly.servedHere(), huma.Operation{
		OperationID: "close-forward", Method: http.MethodDelete, Path: sandboxPath + "/forwards/{id}", Tags: tags,
		Summary: "Close a forward and its connections",
	}, func(ctx context.Context, in *forwardRef) (*struct{}, error) {
		return nil, s.Services.CloseForward(servedOf(ctx), callerOf(ctx), in.ID)
	})
}

type forwardRef struct {
	Ref string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID  string `path:"id"`
}

func (s *Server) createForward(ctx context.Context, in *sandboxChange[client.ForwardRequest]) (*body[client.Forward], error) {
	to, err := endpointOf(ctx, in.Body)
	if err != nil {
		return nil, err
	}
	forward, err := s.Services.Forward(servedOf(ctx), callerOf(ctx), to, in.Body.HostPort)
	return &body[client.Forward]{forward}, err
}

func (s *Server) registerServiceLinks() {
	tags := []string{"Services"}
	register(s, anyToken.servedHere(), huma.Operation{
		OperationID: "create-service-link", Method: http.MethodPost, Path: sandboxPath + "/services/{name}/links", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary:     "Make a link that carries HTTP, WebSockets and event streams to a service",
		Description: "It has an origin and cookies of its own. Only the owner's opens in a browser; an agent's needs its headers.",
	}, s.createServiceLink)
	register(s, anyToken.servedHere(), huma.Operation{
		OperationID: "list-service-links", Method: http.MethodGet, Path: sandboxPath + "/service-links", Tags: tags,
		Summary: "List the links to a sandbox's services that you can revoke",
	}, func(ctx context.Context, _ *sandboxRef) (*body[client.ServiceLinkList], error) {
		return &body[client.ServiceLinkList]{s.Services.Links(servedOf(ctx), callerOf(ctx))}, nil
	})
	register(s, anyToken.servedHere(), huma.Operation{
		OperationID: "revoke-service-link", Method: http.MethodDelete, Path: sandboxPath + "/services/{name}/links/{id}", Tags: tags,
		Summary:     "Revoke a service link",
		Description: "Its connections close at once. An agent token can revoke only its own links.",
	}, func(ctx context.Context, in *serviceLinkRef) (*struct{}, error) {
		return nil, s.Services.Revoke(servedOf(ctx), callerOf(ctx), in.Name, in.ID)
	})
}

type serviceLinkInput struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Name string `path:"name" doc:"A name in the sandbox's services, or a port."`
	Body client.ServiceLinkRequest
}

type serviceLinkRef struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Name string `path:"name"`
	ID   string `path:"id"`
}

func (s *Server) createServiceLink(ctx context.Context, in *serviceLinkInput) (*body[client.ServiceLink], error) {
	to, err := endpointOf(ctx, client.ForwardRequest{Service: in.Name})
	if err != nil {
		return nil, err
	}
	link, err := s.Services.Link(servedOf(ctx), callerOf(ctx), foldWord(in.Name), to, in.Body)
	return &body[client.ServiceLink]{link}, err
}

// commandSchema describes client.Command, whose package knows nothing of huma.
type commandSchema struct{}

func (commandSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeString, Description: "A line for the shell."},
		{Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}, Description: "A program and its arguments."},
	}}
}

func describeCommands(schemas huma.Registry) {
	schemas.RegisterTypeAlias(reflect.TypeFor[client.Command](), reflect.TypeFor[commandSchema]())
}
