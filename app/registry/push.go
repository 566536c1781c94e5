package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"belljar/app/fault"
)

// Upload is a blob to push.
type Upload struct {
	v1.Descriptor
	// Open may be called again, after a failure.
	Open func() (io.ReadCloser, error)
}

// InMemory is the Upload of some bytes.
func InMemory(mediaType types.MediaType, data []byte) Upload {
	digest, size, _ := v1.SHA256(bytes.NewReader(data))
	return Upload{v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// Push uploads an artifact of one layer, and returns the digest of its manifest.
func Push(ctx context.Context, ref name.Reference, o Options, config, layer Upload) (v1.Hash, error) {
	repo := ref.Context()
	r := &Repository{ref: ref, config: o.Config, way: o.Gate.Downloads(repo.RegistryStr())}
	defer r.Close()
	manifest, err := json.Marshal(v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: config.Descriptor, Layers: []v1.Descriptor{layer.Descriptor}})
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuth(r.credentials(ctx, o.Credentials)), remote.WithTransport(r.way)}
	for _, upload := range []Upload{config, layer} {
		if blob, _ := partial.CompressedToLayer(compressed{upload}); err == nil {
			err = remote.WriteLayer(repo, blob, options...)
		}
	}
	if err == nil {
		err = remote.Put(ref, rawManifest(manifest), options...)
	}
	if answer, ok := errors.AsType[*transport.Error](err); ok && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden) {
		return v1.Hash{}, r.forbidden("write to")
	}
	if err != nil {
		failure := *fault.From(r.failure(ctx, err))
		if failure.Code == fault.Unavailable && strings.Contains(failure.Detail, "download from") {
			failure.Detail, failure.Hint = strings.Replace(failure.Detail, "download from", "upload to", 1), "Check the connection and try again."
		}
		return v1.Hash{}, &failure
	}
	return InMemory(types.OCIManifestSchema1, manifest).Digest, nil
}

type compressed struct{ upload Upload }

func (c compressed) Digest() (v1.Hash, error)            { return c.upload.Digest, nil }
func (c compressed) Size() (int64, error)                { return c.upload.Size, nil }
func (c compressed) MediaType() (types.MediaType, error) { return c.upload.MediaType, nil }
func (c compressed) Compressed() (io.ReadCloser, error)  { return c.upload.Open() }

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)      { return m, nil }
func (rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
