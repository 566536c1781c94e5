package flatten

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxWindow is the most that `zstd --long` uses unasked.
const maxWindow = 128 << 20

// unpack unpacks a layer on another processor while it is read.
func unpack(ctx context.Context, layer Layer) (io.ReadCloser, error) {
	packed, err := layer()
	if err != nil {
		return nil, err
	}
	r, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer packed.Close()
		defer context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })()
		w.CloseWithError(decompress(w, bufio.NewReaderSize(packed, 256<<10)))
	}()
	return unpacking{bufio.NewReaderSize(r, 1<<20), func() { _ = r.Close(); <-done }}, nil
}

type unpacking struct {
	io.Reader
	stop func()
}

func (u unpacking) Close() error {
	u.stop()
	return nil
}

// decompress goes by the content, as media types are often wrong.
func decompress(w io.Writer, packed *bufio.Reader) (err error) {
	var plain io.Reader = packed
	switch magic, _ := packed.Peek(4); {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		if plain, err = gzip.NewReader(packed); err != nil {
			return err
		}
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return err
		}
		defer decoder.Close()
		plain = decoder
	}
	// Whole megabytes keep the two sides from waiting on each other.
	out := bufio.NewWriterSize(w, 1<<20)
	if _, err := io.Copy(out, struct{ io.Reader }{plain}); err != nil {
		return err
	}
	return out.Flush()
}
