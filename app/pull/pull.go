// Package pull brings images from registries into the store and sends them back,
// and decides which images a caller may use.
package pull

import (
	"context"
	"io"
	"log/slog"
	"sync"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/image"
	"belljar/app/registry"
	"belljar/app/settings"
)

// ErrNotLinux is the error for what a registry holds that is no Linux image. It may be one of macOS.
var ErrNotLinux = fault.New(fault.Unsupported, "That is not the image of a Linux container, or one that Belljar pushed.").
	WithHint("The owner gets a macOS image with `belljar image pull`.")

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
	return p.Pull(ctx, name, credentials, progress)
}

// Pull makes a reference lead to what its registry has now. progress may be nil.
func (p *Puller) Pull(ctx context.Context, reference string, credentials *client.Credentials, progress func(client.Progress)) (*image.Image, error) {
	if progress == nil {
		progress = func(client.Progress) {}
	}
	r, err := p.Open(ctx, reference, credentials)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if !r.isContainer() {
		return nil, ErrNotLinux
	}
	stored := func() bool { _, err := p.Images.Get(r.Digest); return err == nil }
	if err := r.downloadUnless(ctx, progress, stored); err != nil {
		return nil, err
	}
	if !stored() {
		err = r.convert(ctx, progress)
	}
	if err == nil || fault.Is(err, fault.Invalid) {
		r.Discard()
	}
	if err != nil {
		return nil, err
	}
	return p.Images.Tag(ctx, r.Digest, r.Name)
}

func (r *Remote) convert(ctx context.Context, progress func(client.Progress)) error {
	kernel, err := r.store.Kernel(ctx, func(p client.Progress) {
		progress(client.Progress{Step: p.Step, Percent: downloadedPercent + p.Percent/10})
	})
	if err != nil {
		return err
	}
	progress(client.Progress{Step: "Unpacking " + r.Name, Percent: downloadedPercent + 10})
	about := image.Image{Name: r.Name, Digest: r.Digest, Source: registry.Short(r.ref.Context().Digest(r.Digest)), Config: r.Config}
	_, err = r.store.AddTree(ctx, about, kernel, func(tree io.Writer) error { return r.Flatten(ctx, tree) })
	return err
}
