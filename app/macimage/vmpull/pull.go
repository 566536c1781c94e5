package vmpull

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"belljar/app/fault"
	"belljar/app/macimage/applelz4"
	"belljar/app/registry"
	"belljar/hypervisor"
)

const (
	layersAtOnce = 4
	bufferBytes  = 256 << 10
)

// Pull writes the bundle into the folder dir. If an earlier Pull of this image
// left a disk there, every part of it that matches its digest is kept. progress
// gets fractions from 0 to 1, one call at a time.
func (i *Image) Pull(ctx context.Context, dir string, progress func(float64)) error {
	nvram, err := i.repo.ReadBlob(ctx, i.nvram)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(dir, hypervisor.MacAuxiliaryStorage), nvram, 0o600),
		os.WriteFile(filepath.Join(dir, hypervisor.MacHardwareModel), i.hardwareModel, 0o600),
	)
	if err != nil {
		return err
	}
	disk, err := openSparse(filepath.Join(dir, hypervisor.MacDisk), i.DiskBytes)
	if err != nil {
		return err
	}
	defer disk.Close()

	p := &pull{Image: i, disk: disk, progress: progress}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(layersAtOnce)
	for _, c := range i.chunks {
		p.total += c.layer.Size
	}
	for _, c := range i.chunks {
		group.Go(func() error { return p.get(ctx, c) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return disk.Sync()
}

type pull struct {
	*Image
	disk *sparse
	// empty holds each emptyChunk that has been checked. An image repeats those.
	empty sync.Map

	mu          sync.Mutex
	done, total int64
	progress    func(float64)
}

type emptyChunk struct {
	layer, content v1.Hash
	size           int64
}

func (p *pull) advance(n int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done += n
	p.progress(float64(p.done) / float64(p.total))
}

// Write counts what has been downloaded.
func (p *pull) Write(data []byte) (int, error) {
	p.advance(int64(len(data)))
	return len(data), nil
}

func (p *pull) get(ctx context.Context, c chunk) error {
	key := emptyChunk{c.layer.Digest, c.digest, c.size}
	_, present := p.empty.Load(key)
	if !p.disk.fresh {
		err := c.copy(ctx, io.Discard, io.NewSectionReader(p.disk, c.offset, c.size))
		if present = err == nil; !present && !errors.Is(err, errContent) {
			return err
		}
	}
	if present {
		p.advance(c.layer.Size)
		return nil
	}
	out := p.disk.writerAt(c.offset)
	err := p.download(ctx, c, out)
	if err == nil && !out.hasData {
		p.empty.Store(key, true)
	}
	return err
}

func (p *pull) download(ctx context.Context, c chunk, out io.Writer) error {
	blob := p.repo.Blob(ctx, c.layer)
	defer blob.Close()
	packed := bufio.NewReaderSize(io.TeeReader(blob, p), bufferBytes)
	content, err := p.unpack(packed)
	if err == nil {
		err = c.copy(ctx, out, content)
	}
	if err == nil {
		// A layer's own digest is checked at its end.
		_, err = io.Copy(io.Discard, packed)
	}
	_, known := errors.AsType[*fault.Error](err)
	if _, local := errors.AsType[*fs.PathError](err); err == nil || known || local || ctx.Err() != nil {
		return err
	}
	return registry.Damaged("the layer " + c.layer.Digest.String() + " does not unpack to the size and digest that it states").WithCause(err)
}

func (p *pull) unpack(packed io.Reader) (io.Reader, error) {
	if p.format.gzip {
		return gzip.NewReader(packed)
	}
	return applelz4.NewReader(packed), nil
}

var errContent = errors.New("it is not the stated content")

// copy passes on no more than the chunk's size, and fails unless in held exactly the chunk.
func (c chunk) copy(ctx context.Context, out io.Writer, in io.Reader) error {
	sum, buffer := sha256.New(), make([]byte, bufferBytes)
	for left := c.size; left > 0; left -= int64(len(buffer)) {
		buffer = buffer[:min(left, bufferBytes)]
		if _, err := io.ReadFull(in, buffer); err != nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		sum.Write(buffer)
		if _, err := out.Write(buffer); err != nil {
			return err
		}
	}
	if _, err := io.ReadFull(in, buffer[:1]); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errContent)
	}
	if hex.EncodeToString(sum.Sum(nil)) != c.digest.Hex {
		return errContent
	}
	return nil
}
