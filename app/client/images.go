package client

import (
	"context"
	"net/http"
	"strings"
)

// ImageMacOS is the name of the macOS base image. As a reference it stands for
// the newest restore image that Apple has for this Mac.
const ImageMacOS = "macos"

// Credentials sign in to a registry. They are used for one request, and not kept.
type Credentials struct {
	Username string `json:"username"`
	Password string `json:"password"`
}

// PullRequest asks for an image to be downloaded and made ready.
type PullRequest struct {
	Reference   string       `json:"reference" doc:"An image in a registry: a container's, one that Belljar pushed, or one of Tart or Lume. macos is Apple's restore image."`
	Name        string       `json:"name,omitempty" doc:"One more name for it in the store. For macOS the default is macos."`
	Credentials *Credentials `json:"credentials,omitempty" doc:"By default those of the daemon's environment, or Docker's."`
	Accept      bool         `json:"accept,omitempty" doc:"The user has accepted the notice that consent_needed gave."`
}

// ImportRequest asks for an image to be made from a file of this computer.
type ImportRequest struct {
	Name   string `json:"name" required:"false" doc:"A Linux image keeps its own by default."`
	Path   string `json:"path" doc:"The absolute path of an exported image, a tar of docker save, a macOS restore image (.ipsw) or a Windows disk (.vhdx)."`
	Accept bool   `json:"accept,omitempty" doc:"The user has accepted the notice that consent_needed gave."`
}

// ExportRequest asks for a Linux image to be written to a new file of the daemon's computer.
type ExportRequest struct {
	Name string `json:"name"`
	Path string `json:"path" doc:"Absolute."`
}

// PushRequest asks for a Linux image to be sent to a registry.
type PushRequest struct {
	Name        string       `json:"name"`
	Reference   string       `json:"reference" doc:"registry/name:tag"`
	Credentials *Credentials `json:"credentials,omitempty" doc:"By default those of the daemon's environment, or Docker's."`
}

// BuildRequest asks for an image to be brought up to date.
type BuildRequest struct {
	Name string `json:"name,omitempty" doc:"By default linux. A macOS image gets this Belljar's agent."`
	// With layers it is a recipe, and Name, if set, leads to its result.
	Image   string   `json:"image,omitempty" doc:"What the layers lie over; by default linux."`
	Layers  []Layer  `json:"layers,omitempty" doc:"Steps that run in a builder, in order. With these, name is that of the new image."`
	Network *Network `json:"network,omitempty" doc:"What the builder may reach, besides the image's package sources and the URLs in the layers."`
	Force   bool     `json:"force,omitempty" doc:"Build it again, with today's packages, even if its recipe is unchanged."`
	Accept  bool     `json:"accept,omitempty" doc:"The user has accepted the notice that consent_needed gave."`
}

// Guide is what the user must do before the work can go on.
type Guide struct {
	Steps []string `json:"steps"`
	// Username and Password are of the guest's administrator, for the steps.
	Username string `json:"username"`
	Password string `json:"password"`
}

// IsRestoreImage reports whether a path is named as a macOS restore image is.
func IsRestoreImage(path string) bool { return strings.HasSuffix(strings.ToLower(path), ".ipsw") }

// PullImage downloads an image and makes it ready. Like the two calls below, it
// needs the owner token, reports each step to progress unless that is nil, and
// may fail with [CodeConsentNeeded]. If ctx ends, the next call goes on from there.
func (c *Client) PullImage(ctx context.Context, req PullRequest, progress func(Progress)) (*Image, error) {
	return followCopy[Image](ctx, c, request{path: "/v1/images/pull", body: req}, progress)
}

// ImportImage makes an image from a file of the daemon's computer, which it only reads.
func (c *Client) ImportImage(ctx context.Context, req ImportRequest, progress func(Progress)) (*Image, error) {
	return followCopy[Image](ctx, c, request{path: "/v1/images/import", body: req}, progress)
}

// BuildImage brings an image up to date, unless it is.
func (c *Client) BuildImage(ctx context.Context, req BuildRequest, progress func(Progress)) (*Image, error) {
	return followCopy[Image](ctx, c, request{path: "/v1/images/build", body: req}, progress)
}

// ExportImage writes an image to one compressed file, which ImportImage reads.
func (c *Client) ExportImage(ctx context.Context, req ExportRequest, progress func(Progress)) (*Image, error) {
	return followCopy[Image](ctx, c, request{path: "/v1/images/export", body: req}, progress)
}

// PushImage sends an image to a registry. The answer's Source is its reference there, by digest.
func (c *Client) PushImage(ctx context.Context, req PushRequest, progress func(Progress)) (*Image, error) {
	return followCopy[Image](ctx, c, request{path: "/v1/images/push", body: req}, progress)
}

// VerifyImages is Images, after every image has been read through.
func (c *Client) VerifyImages(ctx context.Context) (*ImageList, error) {
	return fetch[ImageList](ctx, c, request{method: http.MethodPost, path: "/v1/images/verify"})
}

// PrunedImages is what PruneImages removed.
type PrunedImages struct {
	Images []Image `json:"images"`
	Bytes  int64   `json:"bytes" doc:"The room that was freed, unfinished downloads included."`
}

// PruneImagesRequest says how much to remove. An image in use always stays.
type PruneImagesRequest struct {
	All bool `json:"all,omitempty" doc:"Also those that were pulled and still have a name."`
}

// RemoveImage removes an image by its name or digest. It fails with [CodeConflict] for one in use.
func (c *Client) RemoveImage(ctx context.Context, name string) error {
	return c.send(ctx, request{method: http.MethodDelete, path: route("/v1/images", name)})
}

// PruneImages removes the images that are damaged or that no name leads to any more.
func (c *Client) PruneImages(ctx context.Context, req PruneImagesRequest) (*PrunedImages, error) {
	return fetch[PrunedImages](ctx, c, request{method: http.MethodPost, path: "/v1/images/prune", body: req})
}
