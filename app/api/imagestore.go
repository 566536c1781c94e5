package api

import (
	"context"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/macimage"
	"belljar/app/pull"
)

func (s *Server) registerImageStore(tags []string) {
	register(s, anyToken, huma.Operation{
		OperationID: "list-images", Method: http.MethodGet, Path: "/v1/images", Tags: tags,
		Summary: "List the images in the store", Description: "An agent sees those that it may use unasked.",
	}, s.listImages)
	register(s, ownerOnly, huma.Operation{
		OperationID: "verify-images", Method: http.MethodPost, Path: "/v1/images/verify", Tags: tags,
		Summary: "Read every image through, and list the store",
	}, func(ctx context.Context, _ *struct{}) (*body[client.ImageList], error) {
		if err := s.Images.Verify(ctx); err != nil {
			return nil, err
		}
		return s.listImages(ctx, nil)
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "remove-image", Method: http.MethodDelete, Path: "/v1/images/{name}", Tags: tags, DefaultStatus: http.StatusNoContent,
		Summary: "Remove an image, or one of its names", Description: "An image in use is a conflict.",
	}, s.removeImage)
	register(s, ownerOnly, huma.Operation{
		OperationID: "prune-images", Method: http.MethodPost, Path: "/v1/images/prune", Tags: tags,
		Summary: "Remove unfinished downloads, and the images not in use that are damaged or have no name any more",
	}, s.pruneImages)
}

func (s *Server) listImages(ctx context.Context, _ *struct{}) (*body[client.ImageList], error) {
	entries, err := s.Images.Inventory()
	list, owner := client.ImageList{Images: []client.Image{}}, callerOf(ctx).Owner
	for _, e := range entries {
		if owner {
			list.Images = append(list.Images, s.describeImage(e))
			continue
		}
		names := append([]string{e.Title()}, e.Tags...)
		if i := slices.IndexFunc(names, s.Puller.Offers); i >= 0 && e.Damage == "" {
			all := s.describeImage(e)
			list.Images = append(list.Images, client.Image{Name: names[i], Digest: all.Digest, OS: all.OS, OSVersion: all.OSVersion, Headless: all.Headless})
		}
	}
	if owner {
		list.Bytes = s.Images.Usage()
	}
	return &body[client.ImageList]{list}, err
}

func (s *Server) describeImage(e image.Entry) client.Image {
	shown := e.View()
	shown.InUse, shown.Damaged = e.UsedBy != "", e.Damage
	if e.Mac != nil {
		shown.OSVersion, shown.Source, shown.Outdated = e.Mac.OSVersion, e.Mac.Source, s.MacImages.Outdated(e.Image)
	}
	return shown
}

type imageName struct {
	Name string `path:"name" doc:"A name, a digest or a reference, with its slashes escaped."`
}

func (s *Server) removeImage(ctx context.Context, in *imageName) (*struct{}, error) {
	name, err := pull.Spell(in.Name)
	if err != nil {
		return nil, err
	}
	return nil, s.Images.Remove(ctx, name)
}

func (s *Server) pruneImages(ctx context.Context, in *struct{ Body *client.PruneImagesRequest }) (*body[client.PrunedImages], error) {
	before, pruned := s.Images.Usage(), client.PrunedImages{Images: []client.Image{}}
	removed, err := s.Images.Prune(ctx, in.Body != nil && in.Body.All)
	for _, e := range removed {
		pruned.Images = append(pruned.Images, s.describeImage(e))
	}
	pruned.Bytes = max(before-s.Images.Usage(), 0)
	return &body[client.PrunedImages]{pruned}, err
}

func (s *Server) pushImage(ctx context.Context, req client.PushRequest, w macimage.Watcher) (*image.Image, error) {
	img, err := pull.Stored(s.Images, req.Name)
	if err == nil {
		img.Source, err = s.Puller.Push(ctx, img, req.Reference, req.Credentials, w.Progress)
	}
	return img, err
}

func (s *Server) exportImage(ctx context.Context, req client.ExportRequest, w macimage.Watcher) (*image.Image, error) {
	path, err := wholePath(req.Path)
	if err != nil {
		return nil, err
	}
	return pull.Export(ctx, s.Images, req.Name, path, w.Progress)
}

func wholePath(path string) (string, error) {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return path, nil
	}
	return "", fault.New(fault.Invalid, "The path %.200q is not absolute.", path).WithHint("Give the file's whole path.")
}
