// Package flatten joins the layers of a container image into one tar stream.
//
// It reads from the top layer down, so that what an upper layer replaced or
// deleted is never written, and it writes nothing to the host's own files.
package flatten

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"belljar/app/fault"
	"belljar/app/settings"
)

const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
	// What Linux allows.
	maxPath, maxName = 4095, 255
)

// Layer opens a tar stream, plain or packed with gzip or zstd. It may be opened twice.
type Layer func() (io.ReadCloser, error)

// Write writes the tree that the layers, lowest first, make together. Its names
// are clean and relative, and each comes after its folder. A folder may come twice.
// It refuses a layer that leaves its root, or unpacks past the limits in config.
func Write(ctx context.Context, w io.Writer, layers []Layer, config *settings.Config) error {
	buffered := bufio.NewWriterSize(w, 256<<10)
	f := &flattener{
		out: tar.NewWriter(buffered), config: config, root: &node{kind: implied},
		owed: map[string][]string{}, buffer: make([]byte, 256<<10),
	}
	for i, layer := range slices.Backward(layers) {
		f.layer, f.again, f.unwritten = int32(i+1), false, map[string]string{}
		err := f.read(ctx, layer, f.add)
		if err == nil && f.again {
			err = f.read(ctx, layer, f.repay)
		}
		if err != nil {
			return err
		}
	}
	for target, names := range f.owed {
		return refused("%.200q is a hard link to %.200q, which no layer holds", names[0], target)
	}
	return errors.Join(f.out.Close(), buffered.Flush())
}

type flattener struct {
	out    *tar.Writer
	config *settings.Config
	root   *node
	// layer is the one being read. The lowest is 1.
	layer int32
	// owed has, by their target, the hard links whose content is yet to be met.
	// again says that some of it may have gone by in this layer.
	owed  map[string][]string
	again bool
	// unwritten has the targets of this layer's hard links that are hidden or owed.
	unwritten map[string]string

	names  int
	bytes  int64
	buffer []byte
}

func refused(why string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, "The image is refused: %s.", fmt.Sprintf(why, args...)).WithHint("Tell whoever published it.")
}

// read visits a layer's entries, whose names it has cleaned.
func (f *flattener) read(ctx context.Context, layer Layer, visit func(*tar.Header, io.Reader) error) error {
	plain, err := unpack(ctx, layer)
	if err != nil {
		return err
	}
	defer plain.Close()
	for in := tar.NewReader(plain); ; {
		h, err := in.Next()
		switch {
		case err == io.EOF: //nolint:errorlint // As tar.Reader documents.
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return unreadable(ctx, err)
		case h.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		if err = tidy(h); err == nil {
			err = visit(h, readerFunc(func(p []byte) (int, error) {
				n, err := in.Read(p)
				return n, unreadable(ctx, err)
			}))
		}
		if err != nil {
			return err
		}
	}
}

type readerFunc func([]byte) (int, error)

func (r readerFunc) Read(p []byte) (int, error) { return r(p) }

func unreadable(ctx context.Context, err error) error {
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // As io.Reader documents.
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return refused("a layer cannot be unpacked (%.200v)", err)
}

// tidy leaves in a header only what a root disk keeps.
func tidy(h *tar.Header) (err error) {
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		h.Typeflag = tar.TypeReg
	case tar.TypeLink:
		h.Size = 0
		h.Linkname, err = clean(h.Linkname)
	case tar.TypeDir, tar.TypeSymlink, tar.TypeFifo, tar.TypeChar, tar.TypeBlock:
		h.Size = 0
	default:
		err = refused("%.200q is of the unknown type %q", h.Name, h.Typeflag)
	}
	if h.Typeflag == tar.TypeSymlink && (h.Linkname == "" || len(h.Linkname) > maxPath) {
		err = refused("the link %.200q has no valid target", h.Name)
	}
	if err != nil {
		return err
	}
	// The guest lays the scratch disk over this tree, and would obey an overlay's own attributes.
	maps.DeleteFunc(h.PAXRecords, func(key, _ string) bool {
		return !strings.HasPrefix(key, "SCHILY.xattr.") || strings.HasPrefix(key, "SCHILY.xattr.trusted.overlay.")
	})
	name, err := clean(h.Name)
	*h = tar.Header{
		Typeflag: h.Typeflag, Name: name, Linkname: h.Linkname, Size: h.Size, Mode: h.Mode & 0o7777, Uid: h.Uid, Gid: h.Gid,
		ModTime: h.ModTime.Truncate(time.Second), Devmajor: h.Devmajor, Devminor: h.Devminor, PAXRecords: h.PAXRecords,
	}
	return err
}

// clean takes a leading slash for the image's root, as many builders write one.
func clean(name string) (string, error) {
	cleaned := path.Clean(strings.TrimLeft(name, "/"))
	if cleaned == ".." || strings.HasPrefix(cleaned, "../") {
		return "", refused("the name %.200q leads out of its root", name)
	}
	for part := range strings.SplitSeq(cleaned, "/") {
		if len(part) > maxName || len(cleaned) > maxPath {
			return "", refused("the name %.200q is too long", name)
		}
	}
	return cleaned, nil
}

// charge counts an entry before any of it is unpacked.
func (f *flattener) charge(size int64) error {
	if left := int64(settings.ImageUnpackedMB.In(f.config))<<20 - f.bytes; size > left {
		return settings.ImageUnpackedMB.Exceeded(f.config, "The size in MiB of the unpacked image")
	}
	f.bytes += size
	f.names++
	return settings.ImageFiles.Check(f.config, "The number of files in the image", f.names)
}

func (f *flattener) add(h *tar.Header, content io.Reader) error {
	size := h.Size
	for _, value := range h.PAXRecords {
		size = max(size, size+int64(len(value)))
	}
	if err := f.charge(size); err != nil {
		return err
	}
	shown, err := f.place(h)
	switch {
	case err != nil:
		return err
	case h.Typeflag == tar.TypeLink:
		return f.link(h, shown)
	case !shown && f.again:
		return nil // The second reading sees to it.
	case !shown:
		return f.repay(h, content)
	}
	if err := f.write(h, content); err != nil || h.Typeflag == tar.TypeDir {
		return err
	}
	return f.linkOwed(h.Name, h.Name)
}

// link writes a hard link at once only if its target was written from this layer.
func (f *flattener) link(h *tar.Header, shown bool) error {
	names := f.owed[h.Name]
	delete(f.owed, h.Name)
	if shown {
		names = append(names, h.Name)
	}
	h.Linkname = cmp.Or(f.unwritten[h.Linkname], h.Linkname)
	if f.unwritten[h.Name] = h.Linkname; len(names) == 0 {
		return nil
	}
	f.owed[h.Linkname] = append(f.owed[h.Linkname], names...)
	target := f.root.find(h.Linkname)
	switch {
	case target != nil && target.layer == f.layer && target.kind == file:
		if shown {
			delete(f.unwritten, h.Name)
		}
		return f.linkOwed(h.Linkname, h.Linkname)
	case shown:
		f.root.find(h.Name).kind = promised
	}
	f.again = true
	return nil
}

// repay writes a hidden file under the name of a hard link to it, if there is one.
func (f *flattener) repay(h *tar.Header, content io.Reader) error {
	target, names := h.Name, f.owed[h.Name]
	if len(names) == 0 || h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeLink {
		return nil
	}
	h.Name, f.owed[target] = names[0], names[1:]
	if err := f.write(h, content); err != nil {
		return err
	}
	return f.linkOwed(target, h.Name)
}

// linkOwed writes the links to target, whose content was written as written.
func (f *flattener) linkOwed(target, written string) error {
	for _, name := range f.owed[target] {
		if err := f.write(&tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: written}, nil); err != nil {
			return err
		}
	}
	delete(f.owed, target)
	return nil
}

func (f *flattener) write(h *tar.Header, content io.Reader) error {
	if err := f.out.WriteHeader(h); err != nil || h.Size == 0 {
		return err
	}
	_, err := io.CopyBuffer(f.out, content, f.buffer)
	return err
}
