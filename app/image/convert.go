package image

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/Microsoft/hcsshim/ext4/tar2ext4"
	"github.com/cavaliergopher/cpio"
	"golang.org/x/sync/errgroup"
)

// BootDir is where a recipe leaves the kernel and its modules.
const BootDir = "boot/belljar/"

// maxRootBytes is as far as a root disk's tables reach.
const maxRootBytes = 1 << 40

// convert turns a tar stream of a root file system into an image's files.
func convert(tree io.Reader, dir string) error {
	var boot bootFiles
	if err := writeRoot(tree, dir, &boot); err != nil {
		return err
	}
	return boot.save(dir)
}

// writeRoot makes the root disk. With a nil boot, no file is kept apart.
func writeRoot(tree io.Reader, dir string, boot *bootFiles) error {
	disk, err := os.Create(filepath.Join(dir, rootFile))
	if err != nil {
		return err
	}
	defer func() { _ = disk.Close() }()

	var group errgroup.Group
	r, w := io.Pipe()
	group.Go(func() error {
		buffered := bufio.NewWriterSize(w, 1<<20)
		err := split(tar.NewReader(bufio.NewReaderSize(tree, 1<<20)), tar.NewWriter(buffered), boot)
		if err == nil {
			err = buffered.Flush()
		}
		w.CloseWithError(err)
		return err
	})
	group.Go(func() error {
		err := tar2ext4.Convert(r, disk, tar2ext4.MaximumDiskSize(maxRootBytes))
		if err == nil {
			_, err = io.Copy(io.Discard, r)
		}
		r.CloseWithError(err)
		return err
	})
	return group.Wait()
}

// split copies a tree with all that raises privilege taken off, and keeps the
// boot files apart.
func split(in *tar.Reader, out *tar.Writer, boot *bootFiles) error {
	for {
		h, err := in.Next()
		if errors.Is(err, io.EOF) {
			return out.Close()
		}
		if err != nil {
			return err
		}
		if name, ok := strings.CutPrefix(path.Clean(h.Name), BootDir); ok && boot != nil {
			if err := boot.add(name, h, in); err != nil {
				return err
			}
			continue
		}
		if h.Typeflag == tar.TypeChar || h.Typeflag == tar.TypeBlock {
			continue
		}
		disarm(h)
		if err := out.WriteHeader(h); err != nil {
			return err
		}
		if _, err := io.Copy(out, in); err != nil {
			return err
		}
	}
}

// disarm removes setuid and setgid bits and file capabilities.
func disarm(h *tar.Header) {
	if h.Typeflag != tar.TypeDir {
		h.Mode &^= 0o6000
	}
	delete(h.PAXRecords, "SCHILY.xattr.security.capability")
	delete(h.Xattrs, "security.capability") //nolint:staticcheck // The reader fills both, and the writer uses both.
}

// bootFiles gathers what is stored beside the root disk.
type bootFiles struct {
	kernel  []byte
	modules bytes.Buffer
	archive *cpio.Writer
}

func (b *bootFiles) add(name string, h *tar.Header, content io.Reader) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if name == kernelFile {
		b.kernel = data
		return nil
	}
	if b.archive == nil {
		b.archive = cpio.NewWriter(&b.modules)
	}
	if h.Typeflag == tar.TypeDir {
		return addEntry(b.archive, name, cpio.TypeDir|0o700, nil)
	}
	return addEntry(b.archive, name, cpio.TypeReg|0o600, data)
}

func (b *bootFiles) save(dir string) error {
	if b.kernel == nil || b.archive == nil {
		return errors.New("the recipe left no kernel or no modules in /" + BootDir)
	}
	if err := b.archive.Close(); err != nil {
		return err
	}
	files := map[string][]byte{kernelFile: b.kernel, modulesFile: b.modules.Bytes()}
	if elf := unpackKernel(b.kernel); elf != nil {
		files[elfFile] = elf
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
