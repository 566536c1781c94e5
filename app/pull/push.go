package pull

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/registry"
	"belljar/assets/recipes"
)

// A pushed image is an artifact whose one layer is the exported file.
const (
	configType  = "application/vnd.belljar.image.config.v1+json"
	archiveType = "application/vnd.belljar.image.v1.tar+zstd"
	// packedPercent is how much of a push the packing is.
	packedPercent = 70
)

// Push sends a stored image to a registry, and returns its reference there by digest.
func (p *Puller) Push(ctx context.Context, img *image.Image, reference string, credentials *client.Credentials, progress func(client.Progress)) (string, error) {
	ref, err := registry.Parse(reference)
	if err != nil {
		return "", err
	}
	if _, tagged := ref.(name.Tag); !tagged || !image.IsReference(reference) {
		return "", fault.New(fault.Invalid, "An image is pushed to a tag in a registry.").WithHint("Write registry/name:tag.")
	}
	work, err := p.Images.Claim(ctx, "")
	if err != nil {
		return "", err
	}
	defer work.Remove()
	path := filepath.Join(work.Dir, "image")
	if _, err := Export(ctx, p.Images, img.Digest, path, scaled(progress, 0, packedPercent)); err != nil {
		return "", err
	}
	layer, err := uploadOf(path, img, scaled(progress, packedPercent, 100))
	if err != nil {
		return "", err
	}
	options := registry.Options{Gate: p.Gate(), Config: p.Config(), Credentials: credentials}
	digest, err := registry.Push(ctx, ref, options, registry.InMemory(configType, []byte("{}")), layer)
	return registry.Short(ref.Context().Digest(digest.String())), err
}

func uploadOf(path string, img *image.Image, progress func(client.Progress)) (u registry.Upload, err error) {
	f, err := os.Open(path)
	if err != nil {
		return u, err
	}
	defer f.Close()
	u.MediaType = archiveType
	u.Digest, u.Size, err = v1.SHA256(f)
	u.Open = func() (io.ReadCloser, error) {
		f, err := os.Open(path)
		return struct {
			io.Reader
			io.Closer
		}{io.TeeReader(f, image.NewMeter(context.Background(), "Uploading "+img.Title(), u.Size, progress)), f}, err
	}
	return u, err
}

// scaled makes a part of the work report as a part of the whole.
func scaled(progress func(client.Progress), from, to int) func(client.Progress) {
	return func(p client.Progress) {
		if progress != nil {
			progress(client.Progress{Step: p.Step, Percent: from + p.Percent*(to-from)/100})
		}
	}
}

func (r *Remote) isPushed() bool {
	return len(r.manifest.Layers) == 1 && r.manifest.Layers[0].MediaType == archiveType
}

// unpackPushed believes a registry nothing that could make its image pass for
// another. It takes a built-in name only if the owner gives it that.
func (r *Remote) unpackPushed(ctx context.Context, builtIn string, progress func(client.Progress)) (*image.Image, error) {
	a, err := image.OpenArchive(r.path(r.manifest.Layers[0]), r.config)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	recipe, _ := recipes.Load(a.Name)
	switch current := recipe != nil && recipe.Hash() == a.Recipe; {
	case builtIn != "" && (!current || a.Name != builtIn):
		return nil, errNotBuiltIn(builtIn)
	case !current:
		a.Recipe = ""
	}
	if builtIn == "" {
		a.Name = r.Name
	}
	a.Digest, a.Tags, a.Source = a.Checksum, nil, r.source()
	return r.store.AddArchive(ctx, a, scaled(progress, downloadedPercent, 100))
}

func errNotBuiltIn(name string) error {
	return fault.New(fault.Invalid, "That is not this Belljar's %s image, so it cannot have that name.", name).
		WithHint("Leave the name out. The setting image.linux makes any image stand for linux.")
}
