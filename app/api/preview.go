package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
)

type previewInput struct {
	Ref   string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Width int    `query:"width" minimum:"16" default:"320" doc:"The most pixels across."`
}

type previewOutput struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (s *Server) registerPreview() {
	register(s, ownerOnly, huma.Operation{
		OperationID: "preview", Method: http.MethodGet, Path: sandboxPath + "/preview", Tags: []string{"Desktop"},
		Summary:     "Take a small picture of the screen",
		Description: "It does not count as use: the sandbox expires as if nobody had looked.",
		Responses:   map[string]*huma.Response{"200": {Description: "The picture", Content: rawContent("image/jpeg")}},
	}, func(ctx context.Context, in *previewInput) (*previewOutput, error) {
		picture, err := sandboxOf(ctx).Preview(ctx, in.Width)
		return &previewOutput{"image/jpeg", picture}, err
	})
}
