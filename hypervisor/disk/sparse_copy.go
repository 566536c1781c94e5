package disk

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
)

// CopySparse copies a file to a new one, in which its zeros take no room, and
// flushes that. After an error there is no new file.
func CopySparse(ctx context.Context, from, to string) (err error) {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, out.Close()); err != nil {
			_ = os.Remove(to)
		}
	}()
	if err := errors.Join(makeSparse(out), out.Truncate(info.Size())); err != nil {
		return err
	}
	for at := int64(0); at < info.Size(); {
		start, end, err := nextData(in, at, info.Size())
		if err == nil {
			err = overwrite(ctx, out, in, start, end)
		}
		if err != nil {
			return err
		}
		at = end
	}
	return out.Sync()
}

// overwrite makes a range of out equal to in. It writes only the blocks that
// differ, so zeros never fill a hole.
func overwrite(ctx context.Context, out *os.File, in io.ReaderAt, start, end int64) error {
	wanted, found := make([]byte, cluster), make([]byte, cluster)
	for at := start; at < end; at += cluster {
		n := min(cluster, end-at)
		if _, err := io.ReadFull(io.NewSectionReader(in, at, n), wanted[:n]); err != nil {
			return err
		}
		if _, err := out.ReadAt(found[:n], at); err != nil || ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if bytes.Equal(wanted[:n], found[:n]) {
			continue
		}
		if _, err := out.WriteAt(wanted[:n], at); err != nil {
			return err
		}
	}
	return nil
}
