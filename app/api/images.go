package api

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/image"
	"belljar/app/macimage"
	"belljar/app/pull"
	"belljar/hypervisor"
)

func (s *Server) registerImages() {
	tags := []string{"Images"}
	s.registerImageStore(tags)
	making := func(verb, summary string) huma.Operation {
		responses := copyResponses[client.Image](s)
		responses["200"].Description = "The image. A stream has progress events, then done or error."
		return huma.Operation{
			OperationID: verb + "-image", Method: http.MethodPost, Path: "/v1/images/" + verb, Tags: tags, Summary: summary, Responses: responses,
			Description: "If the user must agree to something first, the answer is consent_needed, with the notice as its detail. " +
				"Closing the connection cancels the work, and the next request goes on from there.",
		}
	}
	register(s, ownerOnly, making("pull", "Download an image and make it ready"), imageRoute(s, s.pullImage))
	register(s, ownerOnly, making("import", "Make an image from a file of this computer"), imageRoute(s, s.importImage))
	register(s, ownerOnly, making("export", "Write an image to a file of this computer"), imageRoute(s, s.exportImage))
	register(s, ownerOnly, making("push", "Send an image to a registry"), imageRoute(s, s.pushImage))
	register(s, ownerOnly, making("build", "Build a recipe's layers, or bring an image up to date"), imageRoute(s, s.buildImage))
}

type imageInput[R any] struct {
	Accept string `header:"Accept" doc:"text/event-stream streams the progress, and what the user must click."`
	Body   R
}

// imageRoute turns a way to make an image into a route's handler.
func imageRoute[R any](s *Server, work func(context.Context, R, macimage.Watcher) (*image.Image, error),
) func(context.Context, *imageInput[R]) (*huma.StreamResponse, error) {
	return func(_ context.Context, in *imageInput[R]) (*huma.StreamResponse, error) {
		return s.streamCopy(in.Accept, func(ctx context.Context, progress func(client.Progress)) (any, error) {
			img, err := work(ctx, in.Body, macimage.Watcher{Progress: progress, Present: strings.Contains(foldWord(in.Accept), eventStreamType)})
			if err != nil {
				return nil, err
			}
			return s.describeImage(image.Entry{Image: img}), nil
		}), nil
	}
}

func (s *Server) pullImage(ctx context.Context, req client.PullRequest, w macimage.Watcher) (*image.Image, error) {
	if !macimage.Claims(req) {
		if img, err := s.Puller.Pull(ctx, req, w.Progress); !errors.Is(err, pull.ErrMacOS) {
			return img, err
		}
	}
	return s.MacImages.Pull(ctx, req, w)
}

func (s *Server) importImage(ctx context.Context, req client.ImportRequest, w macimage.Watcher) (*image.Image, error) {
	var err error
	switch req.Path, err = wholePath(req.Path); {
	case err != nil:
		return nil, err
	case client.IsRestoreImage(req.Path) || image.CleanName(req.Name) == client.ImageMacOS:
		return s.MacImages.Import(ctx, req, w)
	}
	return pull.Import(ctx, s.Images, s.config(), req.Name, req.Path, w.Progress)
}

func (s *Server) buildImage(ctx context.Context, req client.BuildRequest, w macimage.Watcher) (*image.Image, error) {
	if s.Layers.Builds(req) {
		return s.Layers.Build(ctx, req, w.Progress)
	}
	name := cmp.Or(image.CleanName(req.Name), string(hypervisor.Linux))
	build := s.Images.Ensure
	if req.Force {
		build = s.Images.Rebuild
	}
	img, err := build(ctx, name, w.Progress)
	if err != nil || img.Mac == nil {
		return img, err
	}
	return s.MacImages.Update(ctx, img, req.Accept, w)
}

// requestImage asks for an image in the caller's name, as the sandbox that it is for is yet to be made.
func (s *Server) requestImage(ctx context.Context, req client.ApprovalRequest) (_ *body[client.Approval], err error) {
	if req.Subject, err = pull.Spell(req.Subject); err != nil {
		return nil, err
	}
	approval, err := s.Policy.Approvals.Request(s.Puller.Asker(callerOf(ctx)), callerOf(ctx).Name, req)
	return &body[client.Approval]{approval}, err
}
