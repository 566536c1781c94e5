package image

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// archiveWindow is how far back the compressor looks, and so the memory that unpacking takes.
const archiveWindow = 128 << 20

// Export writes a Linux image as one tar.zst: its manifest, and then its files but
// for the unpacked kernel, which follows from the other.
func (i *Image) Export(ctx context.Context, w io.Writer, progress func(client.Progress)) error {
	if i.OS != string(hypervisor.Linux) {
		return fault.New(fault.Unsupported, "Only a Linux image can be exported or pushed.").WithHint("Set %s up on the other computer.", i.Name)
	}
	manifest, err := json.MarshalIndent(i, "", "  ")
	if err != nil {
		return err
	}
	packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(archiveWindow))
	if err != nil {
		return err
	}
	defer packer.Close()
	out := tar.NewWriter(packer)
	meter := NewMeter(ctx, "Packing "+i.Title(), i.Bytes(), progress)
	if err = out.WriteHeader(&tar.Header{Name: manifestFile, Mode: 0o444, Size: int64(len(manifest)), ModTime: i.Created}); err == nil {
		_, err = out.Write(manifest)
	}
	for _, name := range i.packedFiles() {
		if err == nil {
			err = i.pack(out, name, meter)
		}
	}
	if err != nil {
		return err
	}
	return errors.Join(out.Close(), packer.Close())
}

func (i *Image) packedFiles() []string {
	return slices.DeleteFunc(i.files(), func(name string) bool { return name == elfFile })
}

func (i *Image) pack(out *tar.Writer, name string, meter io.Writer) error {
	f, err := os.Open(filepath.Join(i.dir, name))
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	if err := out.WriteHeader(&tar.Header{Name: name, Mode: 0o444, Size: i.Sizes[name], ModTime: i.Created}); err != nil {
		return err
	}
	_, err = io.Copy(out, io.TeeReader(f, meter))
	return err
}

// ErrNotArchive is in the error for a file that Export did not write.
var ErrNotArchive = errors.New("it is not an image that Belljar exported")

// Archive is an exported image that is being read. Close it.
type Archive struct {
	// Image is its manifest, whose names the caller may change before AddArchive.
	Image
	file     *os.File
	unpacker *zstd.Decoder
	in       *tar.Reader
}

func (a *Archive) refuse(why error) error {
	return fault.New(fault.Invalid, "%s cannot be imported: %.200v.", filepath.Base(a.file.Name()), why).
		WithHint("Copy or export it again.").WithCause(why)
}

// OpenArchive reads and checks the manifest of an exported image.
func OpenArchive(path string, config *settings.Config) (_ *Archive, err error) {
	a := new(Archive)
	if a.file, err = os.Open(path); err != nil {
		return nil, errors.Join(ErrNotArchive, err)
	}
	if a.unpacker, err = zstd.NewReader(a.file, zstd.WithDecoderMaxWindow(archiveWindow)); err != nil {
		return nil, errors.Join(err, a.file.Close())
	}
	a.in = tar.NewReader(a.unpacker)
	if err := a.readManifest(config); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Archive) readManifest(config *settings.Config) error {
	h, err := a.in.Next()
	if err != nil || h.Name != manifestFile || json.NewDecoder(io.LimitReader(a.in, int64(settings.ManifestBytes.In(config)))).Decode(&a.Image) != nil {
		return a.refuse(ErrNotArchive)
	}
	if a.Version > formatVersion {
		return fault.New(fault.Unsupported, "That image was exported by a newer Belljar.").WithHint("Update Belljar.")
	}
	a.Checksum = a.Sum()
	sound := IsDigest(a.Digest) && IsDigest(a.Checksum) && a.OS == string(hypervisor.Linux) && a.Mac == nil &&
		a.Sizes[rootFile] > 0 && a.Sizes[kernelFile] > 0 && a.Sizes[modulesFile] > 0 && a.Sizes[kernelFile] <= maxKernelBytes
	left := int64(settings.ImageUnpackedMB.In(config)) << 20
	for name, size := range a.Sizes {
		sound = sound && size >= 0 && (slices.Contains([]string{rootFile, kernelFile, elfFile, modulesFile}, name) || layerFile.MatchString(name))
		if left -= max(size, 0); left < 0 {
			return settings.ImageUnpackedMB.Exceeded(config, "The size in MiB of the unpacked image")
		}
	}
	if !sound {
		return a.refuse(errors.New("its manifest is not that of a Linux image"))
	}
	a.Tags = slices.DeleteFunc(a.Tags, func(tag string) bool { return !IsReference(tag) && checkOwnName(tag) != nil })
	return nil
}

// Close closes the file.
func (a *Archive) Close() {
	a.unpacker.Close()
	_ = a.file.Close()
}

// AddArchive stores an exported image, with the digest that it had.
func (s *Store) AddArchive(ctx context.Context, a *Archive, progress func(client.Progress)) (*Image, error) {
	if a.Arch != s.arch {
		return nil, fault.New(fault.Unsupported, "That image is for the processor %.20q, not %s.", a.Arch, s.arch).
			WithHint("Build one with `belljar image build --arch %s`.", s.arch)
	}
	meter := NewMeter(ctx, "Unpacking "+a.Title(), a.Bytes(), progress)
	img, err := s.Add(ctx, a.Image, func(dir string) error {
		for _, name := range a.packedFiles() {
			if err := a.unpack(ctx, filepath.Join(dir, name), meter); err != nil {
				return err
			}
		}
		if _, ok := a.Sizes[elfFile]; !ok {
			return nil
		}
		kernel, err := os.ReadFile(filepath.Join(dir, kernelFile))
		return cmp.Or(err, os.WriteFile(filepath.Join(dir, elfFile), unpackKernel(kernel), 0o600))
	})
	if errors.Is(err, errAltered) {
		return nil, a.refuse(errAltered)
	}
	return img, err
}

func (a *Archive) unpack(ctx context.Context, path string, meter io.Writer) error {
	h, err := a.in.Next()
	if name := filepath.Base(path); err != nil || h.Name != name || h.Size != a.Sizes[name] {
		return errAltered
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(io.MultiWriter(f, meter), a.in, make([]byte, 1<<20))
	if _, ours := errors.AsType[*fs.PathError](err); err != nil && !ours && ctx.Err() == nil {
		err = errAltered
	}
	return cmp.Or(err, f.Close())
}
