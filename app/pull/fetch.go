package pull

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"belljar/app/client"
	"belljar/app/flatten"
	"belljar/app/image"
	"belljar/app/pause"
	"belljar/app/registry"
	"belljar/app/settings"
)

const (
	parallelLayers = 3
	progressGap    = 100 * time.Millisecond
	// How far a pull is once it has the layers, and once it has a kernel.
	downloadedPercent, kernelPercent = 70, 85
)

// Remote is an image in a registry, for this computer's processor. Close it.
type Remote struct {
	// Name is the reference in its one spelling, and Digest that of the manifest.
	Name, Digest string
	// Config is set by Download.
	Config image.Config

	store    *image.Store
	config   *settings.Config
	ref      name.Reference
	repo     *registry.Repository
	manifest *registry.Manifest
	work     *image.Work
}

// Open looks a reference up. It asks nobody's approval.
func (p *Puller) Open(ctx context.Context, reference string, credentials *client.Credentials) (*Remote, error) {
	ref, err := registry.Parse(reference)
	if err != nil {
		return nil, err
	}
	r := &Remote{Name: registry.Short(ref), store: p.Images, config: p.Config(), ref: ref}
	if r.repo, err = registry.Open(ctx, ref, registry.Options{Gate: p.Gate(), Config: r.config, Credentials: credentials}); err != nil {
		return nil, err
	}
	if r.manifest, err = r.repo.ManifestFor(ctx, runtime.GOARCH); err != nil {
		r.Close()
		return nil, err
	}
	r.Digest = r.manifest.Digest.String()
	return r, nil
}

// Close keeps what was downloaded, for the next try.
func (r *Remote) Close() {
	if r.work != nil {
		r.work.Close()
	}
	r.repo.Close()
}

// Discard removes what was downloaded.
func (r *Remote) Discard() {
	if r.work != nil {
		r.work.Remove()
		r.work = nil
	}
}

// Download brings the layers into the store's work folder, and checks them. One
// process at a time does so; the others report its progress, and go on if it stops.
func (r *Remote) Download(ctx context.Context, progress func(client.Progress)) error {
	return r.downloadUnless(ctx, progress, func() bool { return false })
}

// downloadUnless asks done once it is this caller's turn.
func (r *Remote) downloadUnless(ctx context.Context, progress func(client.Progress), done func() bool) (err error) {
	layers, total, err := r.distinctLayers()
	if err != nil {
		return err
	}
	defer r.watch(ctx, layers, total, progress)()
	if r.work, err = r.store.Claim(ctx, r.Digest); err != nil || done() {
		return err
	}
	if r.isContainer() {
		config, err := r.repo.Config(ctx, r.manifest, runtime.GOARCH)
		if err != nil {
			return err
		}
		r.Config = configOf(config.Config)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLayers)
	for _, layer := range layers {
		group.Go(func() error { return r.repo.SaveBlob(ctx, layer, r.path(layer)) })
	}
	return image.StoreFault(group.Wait())
}

func (r *Remote) distinctLayers() (layers []v1.Descriptor, total int64, err error) {
	if err := settings.ImageLayers.Check(r.config, "The number of the image's layers", len(r.manifest.Layers)); err != nil {
		return nil, 0, err
	}
	for _, layer := range r.manifest.Layers {
		switch {
		case layer.Size < 0 || layer.Digest.Algorithm != "sha256":
			return nil, 0, registry.Damaged("a layer has no valid size or digest")
		case slices.ContainsFunc(layers, func(d v1.Descriptor) bool { return d.Digest == layer.Digest }):
			continue
		case layer.Size > int64(settings.DownloadGB.In(r.config))<<30-total:
			return nil, 0, settings.DownloadGB.Exceeded(r.config, "The size in GiB of the download")
		}
		layers, total = append(layers, layer), total+layer.Size
	}
	return layers, total, nil
}

// watch reports how much of the layers is on disk, until stop is called.
func (r *Remote) watch(ctx context.Context, layers []v1.Descriptor, total int64, progress func(client.Progress)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for shown, ended := -1, false; !ended; ended = pause.For(ctx, progressGap) != nil {
			var have int64
			for _, layer := range layers {
				if info, err := os.Stat(r.path(layer)); err == nil {
					have += min(info.Size(), layer.Size)
				}
			}
			if percent := int(have * downloadedPercent / max(total, 1)); percent > shown {
				shown = percent
				progress(client.Progress{Step: fmt.Sprintf("Downloading %s (%d MB)", r.Name, (total+999_999)/1e6), Percent: percent})
			}
		}
	}()
	return func() { cancel(); <-stopped }
}

func (r *Remote) path(layer v1.Descriptor) string {
	return filepath.Join(r.store.WorkDir(r.Digest), layer.Digest.Hex)
}

// Flatten writes the downloaded layers as one tar stream.
func (r *Remote) Flatten(ctx context.Context, w io.Writer) error {
	var layers []flatten.Layer
	for _, layer := range r.manifest.Layers {
		layers = append(layers, func() (io.ReadCloser, error) { return os.Open(r.path(layer)) })
	}
	return flatten.Write(ctx, w, layers, r.config)
}

func (r *Remote) isContainer() bool {
	return r.manifest.Config.MediaType.IsConfig() &&
		!slices.ContainsFunc(r.manifest.Layers, func(d v1.Descriptor) bool { return !d.MediaType.IsLayer() })
}

func configOf(c v1.Config) image.Config {
	config := image.Config{Entrypoint: c.Entrypoint, Command: c.Cmd, Env: map[string]string{}, WorkingDir: c.WorkingDir, User: c.User}
	for _, variable := range c.Env {
		if key, value, ok := strings.Cut(variable, "="); ok && key != "" && !strings.ContainsRune(variable, 0) {
			config.Env[key] = value
		}
	}
	return config
}
