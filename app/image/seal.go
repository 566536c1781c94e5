package image

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
	"golang.org/x/sync/errgroup"

	"belljar/app/home"
	"belljar/hypervisor/disk"
)

// seal measures the image's files, makes them read-only and writes its manifest.
// If the image has a checksum already, the files must match it.
func (i *Image) seal(ctx context.Context) error {
	names, err := namesIn(i.dir)
	if err != nil {
		return err
	}
	var flushing errgroup.Group
	for _, name := range names {
		flushing.Go(func() error { return settle(filepath.Join(i.dir, name)) })
	}
	sum, sizes, err := measure(ctx, i.dir, names)
	if err := cmp.Or(err, flushing.Wait()); err != nil {
		return err
	}
	if i.Checksum != "" && i.Checksum != sum {
		return errAltered
	}
	i.Digest, i.Checksum, i.Sizes = cmp.Or(i.Digest, sum), sum, sizes
	return i.writeManifest()
}

var errAltered = errors.New("its files do not match their checksum")

// settle leaves alone a file that is shared with an image sealed earlier.
func settle(path string) error {
	if info, err := os.Stat(path); err != nil || info.Mode()&0o200 == 0 {
		return err
	}
	return errors.Join(disk.Flush(path), os.Chmod(path, 0o444))
}

func (i *Image) writeManifest() error {
	manifest, err := json.MarshalIndent(i, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(i.dir, manifestFile)
	_ = os.Chmod(path, 0o644) // Windows replaces no file that is read-only.
	return home.Patiently(func() error { return atomicwriter.WriteFile(path, manifest, 0o444) })
}

// Sum is the digest of the image's files. Only a pulled image's Digest is another.
func (i *Image) Sum() string { return cmp.Or(i.Checksum, i.Digest) }

func namesIn(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// measure gives the digest of some files of a folder, whose names are sorted, and the size of each.
func measure(ctx context.Context, dir string, names []string) (digest string, sizes map[string]int64, err error) {
	sizes = map[string]int64{}
	list := sha256.New()
	for _, name := range names {
		sum, size, err := hashFile(ctx, filepath.Join(dir, name))
		if err != nil {
			return "", nil, err
		}
		sizes[name] = size
		_, _ = fmt.Fprintf(list, "%x  %s\n", sum, name)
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
