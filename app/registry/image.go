package registry

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"belljar/app/fault"
	"belljar/app/settings"
)

// maxIndexDepth is how many indexes may lie above an image.
const maxIndexDepth = 4

// Short is the one spelling of a reference, without what Docker takes for granted but the tag.
func Short(ref name.Reference) string {
	if rest, ok := strings.CutPrefix(ref.Name(), name.DefaultRegistry+"/"); ok {
		short := strings.TrimPrefix(rest, "library/")
		if same, err := name.ParseReference(short); err == nil && same.Name() == ref.Name() {
			return short
		}
	}
	return ref.Name()
}

// ManifestFor returns the manifest that the reference names, or if that is an
// index, the one in it for Linux on the given GOARCH.
func (r *Repository) ManifestFor(ctx context.Context, arch string) (*Manifest, error) {
	m, err := r.Manifest(ctx)
	for depth := 0; err == nil; depth++ {
		index, parseErr := v1.ParseIndexManifest(bytes.NewReader(m.Raw))
		if parseErr != nil || len(index.Manifests) == 0 {
			break
		}
		if depth == maxIndexDepth {
			return nil, Damaged("its indexes lead to no image")
		}
		var chosen v1.Hash
		if chosen, err = r.choose(index, arch); err == nil {
			m, err = r.manifestOf(ctx, r.ref.Context().Digest(chosen.String()))
		}
	}
	return m, err
}

// choose prefers the variant that every processor of the kind can run.
func (r *Repository) choose(index *v1.IndexManifest, arch string) (v1.Hash, error) {
	var has []string
	for _, variants := range [][]string{{"", "v1", "v8"}, {"v2"}} {
		for _, d := range index.Manifests {
			if p := d.Platform; p != nil && p.OS == "linux" && p.Architecture == arch && slices.Contains(variants, p.Variant) {
				return d.Digest, nil
			}
		}
	}
	for _, d := range index.Manifests {
		if d.Platform == nil {
			return d.Digest, nil // Its configuration says what it is for.
		}
		if d.Platform.OS != "unknown" {
			has = append(has, d.Platform.String())
		}
	}
	return v1.Hash{}, r.wrongPlatform(arch, strings.Join(has, ", "))
}

func (r *Repository) wrongPlatform(arch, has string) error {
	return fault.New(fault.Unsupported, "The image %s is not made for linux/%s, only for %.300q.", Short(r.ref), arch, has).
		WithHint("Use a tag that is made for this computer's processor.")
}

// Config fetches the configuration of a container image, which must be for Linux on arch.
func (r *Repository) Config(ctx context.Context, m *Manifest, arch string) (*v1.ConfigFile, error) {
	if m.Config.Size > int64(settings.ManifestBytes.In(r.config)) {
		return nil, settings.ManifestBytes.Exceeded(r.config, "The size of the image's configuration")
	}
	raw, err := r.ReadBlob(ctx, m.Config)
	if err != nil {
		return nil, err
	}
	config, err := v1.ParseConfigFile(bytes.NewReader(raw))
	if err != nil {
		return nil, Damaged("its configuration cannot be read").WithCause(err)
	}
	if config.OS != "" && config.OS != "linux" || config.Architecture != "" && config.Architecture != arch {
		return nil, r.wrongPlatform(arch, config.OS+"/"+config.Architecture)
	}
	return config, nil
}
