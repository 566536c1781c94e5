package disk

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/Microsoft/hcsshim/ext4/tar2ext4"
	"github.com/gofrs/flock"
)

const vhdFooterBytes = 512

// EnsureVHD returns the path of a fixed VHD with the content of a raw disk that
// never changes. It is made beside that disk on the first call.
func EnsureVHD(ctx context.Context, raw string) (string, error) {
	path := strings.TrimSuffix(raw, filepath.Ext(raw)) + ".vhd"
	source, err := os.Stat(raw)
	if err != nil {
		return "", err
	}
	whole := func() bool {
		info, err := os.Stat(path)
		return err == nil && info.Size() == source.Size()+vhdFooterBytes
	}
	if whole() {
		return path, nil
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if whole() {
		return path, nil
	}
	part := path + ".part"
	defer func() { _ = os.Remove(part) }()
	if err := Copy(ctx, part, raw, tar2ext4.ConvertToVhd); err != nil {
		return "", err
	}
	return path, os.Rename(part, path)
}

// Copy writes the content of one file to another, which is not sparse, lets
// finish add to it if that is set, and flushes it.
func Copy(ctx context.Context, to, from string, finish func(io.WriteSeeker) error) (err error) {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(out, in, 32<<20)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	if finish != nil {
		if err := finish(out); err != nil {
			return err
		}
	}
	return out.Sync()
}
