package layers

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"strings"

	"github.com/Microsoft/hcsshim/ext4/tar2ext4"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const (
	xattrPrefix = "SCHILY.xattr."
	// These are Linux's limits.
	maxPath, maxName = 4095, 255
	blockSize        = 4096
)

// writeDisk makes a layer's disk from the changes that send writes.
func writeDisk(name string, config *settings.Config, send func(io.Writer) error) error {
	disk, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return home.WriteFailure(err)
	}
	defer func() { _ = disk.Close() }()
	err = pipe(func(vetted io.Writer) error {
		return pipe(send, func(changes io.Reader) error { return vet(changes, vetted, config) })
	}, func(vetted io.Reader) error {
		// The size only reserves room for tables. vet holds the limit.
		return tar2ext4.Convert(vetted, disk, tar2ext4.MaximumDiskSize(int64(settings.LayerMB.In(config))<<21+1<<30))
	})
	if _, known := errors.AsType[*fault.Error](err); known || err == nil {
		return err
	}
	if _, ours := errors.AsType[*fs.PathError](err); ours {
		return home.WriteFailure(err)
	}
	return fault.New(fault.GuestFailed, "What the builder sent back cannot be a layer: %.300q.", err.Error()).WithCause(err)
}

// pipe joins a writer to a reader, and returns the error of the one that failed first.
// What the reader leaves may only be a little padding.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	wrote := make(chan error)
	go func() {
		buffered := bufio.NewWriterSize(w, 256<<10)
		err := write(buffered)
		if err == nil {
			err = buffered.Flush()
		}
		w.CloseWithError(err)
		wrote <- err
	}()
	err := read(r)
	if err == nil {
		_, err = io.Copy(io.Discard, io.LimitReader(r, 1<<20))
	}
	r.CloseWithError(err)
	if writeErr := <-wrote; writeErr != nil {
		return writeErr
	}
	return err
}

// vet copies a builder's tar stream within the limits, without all that raises
// privilege. Entries must come as a walk finds them, which rules out a name that
// comes twice, leaves the root or lies below a link.
func vet(changes io.Reader, vetted io.Writer, config *settings.Config) error {
	in, out := tar.NewReader(changes), tar.NewWriter(vetted)
	var walk walk
	var bytes int64
	for files := 1; ; files++ {
		sent, err := in.Next()
		if errors.Is(err, io.EOF) {
			return out.Close()
		} else if err != nil {
			return err
		}
		h, err := harmless(sent)
		if err == nil {
			err = walk.step(h)
		}
		if err != nil {
			return err
		}
		bytes += min(h.Size, math.MaxInt64/2) + int64(len(h.Linkname)+len(h.PAXRecords)*blockSize)
		if err := checkSize(config, files, bytes); err != nil {
			return err
		}
		if err := out.WriteHeader(h); err != nil {
			return err
		}
		if _, err := io.CopyN(out, in, h.Size); err != nil {
			return err
		}
	}
}

// harmless returns the part of a header that a layer may have.
func harmless(sent *tar.Header) (*tar.Header, error) {
	h := &tar.Header{
		Typeflag: sent.Typeflag, Name: sent.Name, Mode: sent.Mode & 0o777, Uid: sent.Uid, Gid: sent.Gid,
		ModTime: sent.ModTime, Format: tar.FormatPAX, PAXRecords: map[string]string{},
	}
	switch h.Typeflag {
	case tar.TypeReg:
		h.Size = sent.Size
	case tar.TypeDir:
		h.Mode = sent.Mode & 0o3777
	case tar.TypeSymlink, tar.TypeLink:
		h.Linkname = sent.Linkname
	case tar.TypeChar, tar.TypeFifo: // With no number, a device is a whiteout.
	default:
		return nil, fmt.Errorf("%s is of the kind %q", h.Name, h.Typeflag)
	}
	if len(h.Name) > maxPath || len(h.Linkname) > maxPath {
		return nil, errors.New("a path is too long")
	}
	for key, value := range sent.PAXRecords {
		opaque := key == xattrPrefix+wire.OpaqueXattr && value == "y"
		if opaque || strings.HasPrefix(key, xattrPrefix+"user.") && len(key) <= len(xattrPrefix)+maxName {
			h.PAXRecords[key] = value
		}
	}
	return h, nil
}

// walk has each folder that is open, from the root down.
type walk []openFolder

type openFolder struct{ path, lastChild string }

func (w *walk) step(h *tar.Header) error {
	if len(*w) == 0 {
		*w = walk{{path: "."}}
	}
	if h.Name == "." || h.Name != path.Clean("/" + h.Name)[1:] {
		return fmt.Errorf("%s is not a path below the root", h.Name)
	}
	dir, name := path.Dir(h.Name), path.Base(h.Name)
	for len(*w) > 1 && (*w)[len(*w)-1].path != dir {
		*w = (*w)[:len(*w)-1]
	}
	parent := &(*w)[len(*w)-1]
	if parent.path != dir || name <= parent.lastChild {
		return fmt.Errorf("%s is out of order", h.Name)
	}
	if parent.lastChild = name; h.Typeflag == tar.TypeDir {
		*w = append(*w, openFolder{path: h.Name})
	}
	return nil
}
