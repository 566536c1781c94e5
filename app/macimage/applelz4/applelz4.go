// Package applelz4 decodes the LZ4 stream of Apple's Compression framework,
// which frames raw LZ4 blocks in a way of its own.
package applelz4

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pierrec/lz4/v4"
)

const (
	// window is how far back a block may refer, into earlier blocks of either kind.
	window = 64 << 10
	// maxBlock bounds the memory that a stream can claim. Apple's blocks are of 64 KiB or so.
	maxBlock = 32 << 20
)

// ErrCorrupt is wrapped by every error that is the stream's fault.
var ErrCorrupt = errors.New("not a valid Apple LZ4 stream")

// Reader decodes one stream. It reads nothing past the stream's end mark.
type Reader struct {
	in      io.Reader
	encoded []byte
	// decoded is the end of the earlier output, then the newest block. Its first
	// given bytes have been read.
	decoded []byte
	given   int
	err     error
}

// NewReader decodes in, which should be buffered.
func NewReader(in io.Reader) *Reader { return &Reader{in: in} }

func (r *Reader) Read(p []byte) (int, error) {
	for r.err == nil && r.given == len(r.decoded) {
		r.err = r.nextBlock()
	}
	if r.err != nil {
		return 0, r.err
	}
	n := copy(p, r.decoded[r.given:])
	r.given += n
	return n, nil
}

func (r *Reader) nextBlock() error {
	var mark [4]byte
	if err := r.fill(mark[:]); err != nil {
		return err
	}
	kind := string(mark[:])
	if kind == "bv4$" {
		return io.EOF
	}
	if kind != "bv41" && kind != "bv4-" {
		return fmt.Errorf("%w: a block starts with %q", ErrCorrupt, kind)
	}
	size, err := r.size()
	if err != nil {
		return err
	}
	r.given = copy(r.decoded, r.decoded[max(0, len(r.decoded)-window):])
	r.decoded = slices.Grow(r.decoded[:r.given], size)[:r.given+size]
	if kind == "bv4-" {
		return r.fill(r.decoded[r.given:])
	}
	return r.decompress(r.decoded[r.given:], r.decoded[:r.given])
}

func (r *Reader) decompress(block, earlier []byte) error {
	size, err := r.size()
	if err != nil {
		return err
	}
	r.encoded = slices.Grow(r.encoded[:0], size)[:size]
	if err := r.fill(r.encoded); err != nil {
		return err
	}
	if n, err := lz4.UncompressBlockWithDict(r.encoded, block, earlier); err != nil || n != len(block) {
		return fmt.Errorf("%w: a block does not decode to its stated size", ErrCorrupt)
	}
	return nil
}

func (r *Reader) size() (int, error) {
	var field [4]byte
	if err := r.fill(field[:]); err != nil {
		return 0, err
	}
	size := binary.LittleEndian.Uint32(field[:])
	if size > maxBlock {
		return 0, fmt.Errorf("%w: a block claims %d bytes", ErrCorrupt, size)
	}
	return int(size), nil
}

func (r *Reader) fill(p []byte) error {
	_, err := io.ReadFull(r.in, p)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it is cut short", ErrCorrupt)
	}
	return err
}
