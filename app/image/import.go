package image

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/assets/recipes"
	"belljar/hypervisor"
	"belljar/hypervisor/disk"
)

// diskFile is the one file of an imported image.
const diskFile = "disk.vhdx"

var importName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,62}$`)

// IsImported reports whether the image is a whole Windows disk, with its own
// boot loader and agent.
func (i *Image) IsImported() bool {
	_, ok := i.Sizes[diskFile]
	return ok
}

// Disk is the path of an imported image's disk, or of a macOS image's bundle.
func (i *Image) Disk() string {
	if i.Mac != nil {
		return i.dir
	}
	return filepath.Join(i.dir, diskFile)
}

// Imported returns the newest image that a name other than a recipe's leads to, or nil.
func (s *Store) Imported(name string) *Image {
	if checkOwnName(name) != nil && name != string(hypervisor.MacOS) && !IsReference(name) {
		return nil
	}
	images, _ := s.List()
	for _, img := range images {
		if img.Is(name) || (img.IsImported() || img.Mac != nil) && img.Name == name {
			return img
		}
	}
	return nil
}

// CleanName drops the case and the spaces that make no difference to a name.
func CleanName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkOwnName(name string) error {
	builtIn := append(recipes.Names(), string(hypervisor.Windows), string(hypervisor.MacOS))
	if importName.MatchString(name) && !slices.Contains(builtIn, name) {
		return nil
	}
	return fault.New(fault.Invalid, "An image cannot be named %.80q.", name).
		WithHint("Use 1 to 63 of the letters a to z, digits, - and _, and not the name of one of Belljar's own images.")
}

// Import copies a generation-2 Windows VHDX into the store. It only reads the original.
func (s *Store) Import(ctx context.Context, name, path string, progress func(client.Progress)) (*Image, error) {
	name = CleanName(name)
	if err := checkOwnName(name); err != nil {
		return nil, err
	}
	if err := checkDisk(path); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, StoreFault(err)
	}
	lock := flock.New(filepath.Join(s.dir, "build.lock"))
	if _, err := lock.TryLockContext(ctx, 250*time.Millisecond); err != nil {
		return nil, StoreFault(err)
	}
	defer func() { _ = lock.Close() }()
	img := &Image{
		Version: formatVersion, Name: name, OS: string(hypervisor.Windows), Arch: runtime.GOARCH,
		Created: time.Now().UTC(), dir: filepath.Join(s.dir, "building"),
	}
	defer func() { _ = os.RemoveAll(img.dir) }()
	if err := img.copyIn(ctx, path, progress); err != nil {
		if _, ok := errors.AsType[*fs.PathError](err); ok {
			err = fault.New(fault.Unavailable, "The disk could not be copied into the image store: %v.", err).
				WithHint("Check that the store (BELLJAR_IMAGES) is yours, and has room for the whole file.")
		}
		return nil, err
	}
	if err := s.adopt(img); err != nil {
		return nil, StoreFault(err)
	}
	return s.Get(img.Digest)
}

func (i *Image) copyIn(ctx context.Context, path string, progress func(client.Progress)) error {
	if err := errors.Join(os.RemoveAll(i.dir), os.Mkdir(i.dir, 0o755)); err != nil {
		return err
	}
	progress(client.Progress{Step: "Copying the disk"})
	if err := disk.Copy(ctx, i.Disk(), path, nil); err != nil {
		return err
	}
	progress(client.Progress{Step: "Checking the copy", Percent: 70})
	if err := checkDisk(i.Disk()); err != nil {
		return err
	}
	return i.seal(ctx)
}

// adopt moves a sealed image into place. If the store has it already, that one
// becomes the newest of its name.
func (s *Store) adopt(img *Image) error {
	folder := s.folder(img.Digest)
	existing, err := s.Get(img.Digest)
	if err != nil {
		return errors.Join(os.RemoveAll(folder), home.Patiently(func() error { return os.Rename(img.dir, folder) }))
	}
	if existing.Name != img.Name {
		return fault.New(fault.Exists, "This disk has been imported already, as %s.", existing.Name).WithHint("Use that name.")
	}
	manifest := filepath.Join(folder, manifestFile)
	// Windows replaces no file that is read-only.
	return errors.Join(os.Chmod(manifest, 0o644), os.Rename(filepath.Join(img.dir, manifestFile), manifest))
}

func checkDisk(path string) error {
	refuse := func(why, hint string) error {
		return fault.New(fault.Invalid, "%s cannot be imported: %s.", filepath.Base(path), why).WithHint("%s", hint)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return refuse("it is not a file", "Name the .vhdx file itself.")
	}
	const shutDown = "Shut its virtual machine down fully, and eject the disk if it is mounted."
	switch vhdx, err := disk.ReadVHDX(path); {
	case errors.Is(err, disk.ErrNotVHDX):
		return refuse(err.Error(), "Copy a cut-off file again. Convert a disk of another format with `Convert-VHD` or `qemu-img convert -O vhdx`.")
	case errors.Is(err, fs.ErrNotExist):
		return refuse("there is no such file", "Check its path.")
	case err != nil:
		return refuse(err.Error(), "Check that you may read it. "+shutDown)
	case vhdx.Differencing:
		return refuse("it holds only what differs from another disk", "Delete its virtual machine's checkpoints, or merge it with `Convert-VHD -VHDType Dynamic`.")
	case vhdx.Dirty:
		return refuse("it is in use, or was not closed", shutDown)
	case !vhdx.GPT:
		return refuse("it has no GPT, so it is not the disk of a generation-2 machine", "Run `mbr2gpt /convert /allowFullOS` in it, or install Windows in a generation-2 machine.")
	}
	return nil
}
