package image

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"belljar/hypervisor/disk"
)

// seal measures the image's files, makes them read-only and writes its manifest.
func (i *Image) seal(ctx context.Context) (err error) {
	if i.Digest, i.Sizes, err = measure(ctx, i.dir); err != nil {
		return err
	}
	for name := range i.Sizes {
		path := filepath.Join(i.dir, name)
		if err := errors.Join(disk.Flush(path), os.Chmod(path, 0o444)); err != nil {
			return err
		}
	}
	manifest, err := json.MarshalIndent(i, "", "  ")
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(filepath.Join(i.dir, manifestFile), manifest, 0o444)
}

// measure gives the digest of a folder's files, and the size of each.
func measure(ctx context.Context, dir string) (digest string, sizes map[string]int64, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", nil, err
	}
	sizes = map[string]int64{}
	list := sha256.New()
	for _, entry := range entries {
		sum, size, err := hashFile(ctx, filepath.Join(dir, entry.Name()))
		if err != nil {
			return "", nil, err
		}
		sizes[entry.Name()] = size
		_, _ = fmt.Fprintf(list, "%x  %s\n", sum, entry.Name())
	}
	return fmt.Sprintf("sha256:%x", list.Sum(nil)), sizes, nil
}

func hashFile(ctx context.Context, path string) (sum []byte, size int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	for ctx.Err() == nil {
		n, err := io.CopyN(hash, f, 32<<20)
		if size += n; errors.Is(err, io.EOF) {
			return hash.Sum(nil), size, nil
		} else if err != nil {
			return nil, 0, err
		}
	}
	return nil, 0, ctx.Err()
}
