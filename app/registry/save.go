package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"belljar/app/download"
)

// SaveBlob downloads a blob into a file, going on from what that holds. The file
// can be trusted only after a call that succeeded. It is emptied if it proves wrong.
func (r *Repository) SaveBlob(ctx context.Context, d v1.Descriptor, path string) error {
	resumed, err := r.addTo(ctx, d, path)
	if resumed && errors.Is(err, errMismatch) { // The fault may have been in the earlier part.
		_, err = r.addTo(ctx, d, path)
	}
	return err
}

func (r *Repository) addTo(ctx context.Context, d v1.Descriptor, path string) (resumed bool, err error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	sum := sha256.New()
	have, err := io.Copy(sum, f)
	if err != nil {
		return false, err
	}
	rest := io.NopCloser(io.MultiReader())
	if have < d.Size {
		rest = download.Source{Client: r.client, URL: r.url("blobs", d.Digest.String()), Stall: r.stall()}.OpenAt(ctx, have)
	}
	defer rest.Close()
	_, err = io.CopyBuffer(struct{ io.Writer }{f}, &verified{ReadCloser: rest, want: d.Digest, left: d.Size - have, sum: sum}, make([]byte, 256<<10))
	if errors.Is(err, errMismatch) {
		err = errors.Join(err, f.Truncate(0))
	}
	return have > 0, err
}
