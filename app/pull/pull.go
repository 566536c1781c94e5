// Package pull brings images from registries into the store and sends them back,
// and decides which images a caller may use.
package pull

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"slices"
	"sync"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/image"
	"belljar/app/macimage/vmpull"
	"belljar/app/registry"
	"belljar/app/settings"
	"belljar/assets/recipes"
)

// ErrMacOS is the error for an image of Tart or Lume, which has a set-up of its own.
var ErrMacOS = fault.New(fault.Unsupported, "That is a macOS image, which must be set up first.").
	WithHint("On a Mac, the owner does so with `belljar image pull`.")

// Puller gets images.
type Puller struct {
	Images *image.Store
	// Gate checks the addresses that a registry leads to.
	Gate   func() *gate.Gate
	Config func() *settings.Config
	// The rest is for agents: where the owner is asked, and where an answer of always goes.
	Approvals *approvals.Desk
	Settings  *settings.Source
	Log       *slog.Logger

	askers   sync.Map
	offering sync.Mutex
}

// Obtain returns the image of a name that Admit gave. It builds or pulls one that
// the store lacks, and asks no registry about one that it has. progress may be nil.
func (p *Puller) Obtain(ctx context.Context, name string, credentials *client.Credentials, progress func(client.Progress)) (*image.Image, error) {
	if !image.IsReference(name) {
		return p.Images.Ensure(ctx, name, progress)
	}
	if image.IsDigest(name) {
		return p.Images.Get(name)
	}
	if img := p.Images.Imported(name); img != nil {
		return img, nil
	}
	return p.Pull(ctx, client.PullRequest{Reference: name, Credentials: credentials}, progress)
}

// Pull makes a reference, and the request's name if it has one, lead to what the
// registry has now. progress may be nil.
func (p *Puller) Pull(ctx context.Context, req client.PullRequest, progress func(client.Progress)) (*image.Image, error) {
	progress = scaled(progress, 0, 100)
	var builtIn string
	var tags []string
	if name := image.CleanName(req.Name); slices.Contains(recipes.Names(), name) {
		builtIn = name
	} else if name != "" {
		if err := image.CheckNewName(name); err != nil {
			return nil, err
		}
		tags = append(tags, name)
	}
	r, err := p.Open(ctx, req.Reference, req.Credentials)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	img, err := r.bring(ctx, builtIn, progress)
	if err == nil || fault.Is(err, fault.Invalid) {
		r.Discard()
	}
	if err != nil {
		return nil, err
	}
	return p.Images.Tag(ctx, img.Digest, append(tags, r.Name)...)
}

// bring stores the image, unless the store has it or another caller brings it meanwhile.
func (r *Remote) bring(ctx context.Context, builtIn string, progress func(client.Progress)) (img *image.Image, err error) {
	switch {
	case r.isPushed():
	case vmpull.Reads(&r.manifest.Manifest):
		return nil, ErrMacOS
	case !r.isContainer():
		return nil, fault.New(fault.Unsupported, "%s is not the image of a Linux container, or one that Belljar pushed.", r.Name)
	case builtIn != "":
		return nil, errNotBuiltIn(builtIn)
	}
	stored := func() bool {
		img = cmp.Or(r.store.Imported(r.Digest), r.store.Imported(r.source()))
		return img != nil && (builtIn == "" || img.Name == builtIn)
	}
	if err := r.downloadUnless(ctx, progress, stored); err != nil || stored() {
		return img, err
	}
	if r.isPushed() {
		return r.unpackPushed(ctx, builtIn, progress)
	}
	kernel, err := r.store.Kernel(ctx, scaled(progress, downloadedPercent, kernelPercent))
	if err != nil {
		return nil, err
	}
	progress(client.Progress{Step: "Unpacking " + r.Name, Percent: kernelPercent})
	about := image.Image{Name: r.Name, Digest: r.Digest, Source: r.source(), Config: r.Config}
	return r.store.AddTree(ctx, about, kernel, func(tree io.Writer) error { return r.Flatten(ctx, tree) })
}

func (r *Remote) source() string { return registry.Short(r.ref.Context().Digest(r.Digest)) }
