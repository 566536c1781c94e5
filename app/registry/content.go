package registry

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"belljar/app/download"
	"belljar/app/fault"
	"belljar/app/settings"
)

const manifestTypes = types.OCIManifestSchema1 + "," + types.DockerManifestSchema2 + "," + types.OCIImageIndex + "," + types.DockerManifestList

// Manifest is what a reference names: an image, or an index of images.
type Manifest struct {
	v1.Manifest
	Digest v1.Hash
	Raw    []byte
}

// Manifest fetches the manifest of the reference that the repository was opened with.
func (r *Repository) Manifest(ctx context.Context) (*Manifest, error) {
	return r.manifestOf(ctx, r.ref)
}

func (r *Repository) manifestOf(ctx context.Context, ref name.Reference) (*Manifest, error) {
	raw, err := r.rawManifest(ctx, ref)
	if err != nil {
		return nil, r.failure(ctx, err)
	}
	if err := settings.ManifestBytes.Check(r.config, "The size of the image's manifest", len(raw)); err != nil {
		return nil, err
	}
	digest, _, _ := v1.SHA256(bytes.NewReader(raw))
	if pinned, ok := ref.(name.Digest); ok && pinned.DigestStr() != digest.String() {
		return nil, Damaged("its manifest does not match the digest that was asked for")
	}
	parsed, err := v1.ParseManifest(bytes.NewReader(raw))
	if err != nil {
		return nil, Damaged("its manifest cannot be read").WithCause(err)
	}
	return &Manifest{*parsed, digest, raw}, nil
}

func (r *Repository) rawManifest(ctx context.Context, ref name.Reference) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.stall())
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url("manifests", ref.Identifier()), nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", string(manifestTypes))
	res, err := r.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return nil, r.refusal(res.StatusCode)
	}
	return io.ReadAll(io.LimitReader(res.Body, int64(settings.ManifestBytes.In(r.config))+1))
}

// Damaged is the error for an image that is not what it says. why completes
// "The image is damaged: ".
func Damaged(why string) *fault.Error {
	return fault.New(fault.Unavailable, "The image is damaged: %s.", why).
		WithHint("Try again. If it fails in the same way, tell whoever published the image.")
}

// Blob streams a blob, and goes on after a broken connection. Nothing that it
// gave may be trusted until it has returned io.EOF.
func (r *Repository) Blob(ctx context.Context, d v1.Descriptor) io.ReadCloser {
	source := download.Source{Client: r.client, URL: r.url("blobs", d.Digest.String()), Stall: r.stall()}
	return &verified{ReadCloser: source.Open(ctx), want: d.Digest, left: d.Size, sum: sha256.New()}
}

// ReadBlob returns a whole blob, whose size the caller has checked.
func (r *Repository) ReadBlob(ctx context.Context, d v1.Descriptor) ([]byte, error) {
	blob := r.Blob(ctx, d)
	defer blob.Close()
	return io.ReadAll(blob)
}

var errMismatch = errors.New("wrong content")

type verified struct {
	io.ReadCloser
	want v1.Hash
	left int64
	sum  hash.Hash
	err  error
}

func (v *verified) Read(p []byte) (n int, err error) {
	if v.err != nil {
		return 0, v.err
	}
	n, v.err = v.ReadCloser.Read(p)
	v.sum.Write(p[:n])
	v.left -= int64(n)
	switch {
	case v.left < 0:
		n, v.err = 0, Damaged("the layer "+v.want.String()+" is larger than its manifest says").WithCause(errMismatch)
	case v.err == io.EOF && (v.left > 0 || hex.EncodeToString(v.sum.Sum(nil)) != v.want.Hex): //nolint:errorlint // As io.Reader documents.
		v.err = Damaged("the layer " + v.want.String() + " does not match its digest").WithCause(errMismatch)
	}
	return n, v.err
}
