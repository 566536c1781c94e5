package api

import (
	"context"
	"image"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/sandbox"
	"belljar/app/settings"
	"belljar/guest/wire"
)

func (s *Server) registerElements() {
	register(s, anyToken, huma.Operation{
		OperationID: "list-elements", Method: http.MethodGet, Path: sandboxPath + "/elements", Tags: []string{"Desktop"},
		Summary:     "List what can be seen of the accessibility tree",
		Description: "A click takes an element's id. The first call turns accessibility on in the browser, and takes longer.",
	}, s.listElements)
}

func (s *Server) listElements(ctx context.Context, _ *sandboxRef) (*body[client.ElementList], error) {
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.ElementList, error) {
		config, screen := s.config(), image.Rectangle{Max: image.Pt(use.Machine.Screen().Size())}
		found, err := use.Machine.Guest().Elements(ctx, wire.ElementQuery{Max: settings.Elements.In(config), MaxChars: settings.ElementChars.In(config)}, screen)
		list := client.ElementList{Elements: make([]client.Element, len(found.Elements)), Truncated: found.Truncated}
		for i, e := range found.Elements {
			list.Elements[i] = client.Element{
				ID: actions.ElementName(e.ID), Parent: actions.ElementName(e.Parent), Role: e.Role, Name: e.Name, Value: e.Value, States: e.States,
				X: e.X, Y: e.Y, Width: e.Width, Height: e.Height,
			}
		}
		return list, err
	})
}
