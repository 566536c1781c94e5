// Package image keeps guest images: a read-only root disk with its kernel.
//
// An image lives in a folder named after its digest and never changes, so a
// sandbox can pin it and several homes can share one store.
package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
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
	"belljar/assets/recipes"
	"belljar/hypervisor"
)

// formatVersion is the version of an image's folder and manifest.
const formatVersion = 1

// The files of an image.
const (
	manifestFile = "image.json"
	rootFile     = "root.ext4"
	kernelFile   = "kernel"
	elfFile      = "kernel.elf"
	modulesFile  = "modules.cpio"
)

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

// Image is a stored image. Its exported fields are its manifest.
type Image struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Digest  string    `json:"digest"`
	OS      string    `json:"os"`
	Arch    string    `json:"arch"`
	Recipe  string    `json:"recipe"`
	Created time.Time `json:"created"`
	// Sizes gives the length of each file, by name.
	Sizes map[string]int64 `json:"sizes"`
	// Mac is set for a macOS image, whose files are a bundle.
	Mac *Mac `json:"macos,omitempty"`
	// Checksum is the digest of the files. Older manifests have none.
	Checksum string `json:"checksum,omitempty"`
	// Tags are the references and names that lead to it, the latest first.
	Tags []string `json:"tags,omitempty"`
	// Source is the reference, by digest, that it was pulled from.
	Source string `json:"source,omitempty"`
	Config Config `json:"config,omitzero"`
	// Headless says that the root disk is not made from Belljar's recipe. It has no
	// desktop, and the agent expects nothing of it.
	Headless bool `json:"headless,omitempty"`

	dir      string
	supplied bool
}

// Root is the path of the ext4 root disk.
func (i *Image) Root() string { return filepath.Join(i.dir, rootFile) }

// Kernel is the path of the kernel as Debian ships it.
func (i *Image) Kernel() string { return filepath.Join(i.dir, kernelFile) }

// KernelELF is the path of the unpacked kernel, or "" if there is none.
func (i *Image) KernelELF() string {
	if _, ok := i.Sizes[elfFile]; !ok {
		return ""
	}
	return filepath.Join(i.dir, elfFile)
}

// Bytes is the size of the image on disk.
func (i *Image) Bytes() (total int64) {
	for _, size := range i.Sizes {
		total += size
	}
	return total
}

// Store is a folder of images.
type Store struct {
	// after makes recipes' images up to that time count as not built.
	after     time.Time
	dir, arch string
	// Installer may be nil.
	Installer Installer
	// BuildLayered returns a built-in image that is layers over another, building it if need be.
	BuildLayered func(ctx context.Context, name string, progress func(client.Progress)) (*Image, error)
}

// NewStore returns the store in dir, which is made when it is first written.
func NewStore(dir string) *Store { return &Store{dir: dir, arch: runtime.GOARCH} }

// For returns the same store, finding and building Linux images for another GOARCH.
func (s *Store) For(arch string) *Store { return &Store{dir: s.dir, arch: arch} }

// Dir is the store's folder.
func (s *Store) Dir() string { return s.dir }

// Names lists the images that Ensure can build.
func Names() []string { return append(recipes.Names(), recipes.LayeredNames()...) }

// Get returns the image with the given digest.
func (s *Store) Get(digest string) (*Image, error) {
	if !digestPattern.MatchString(digest) {
		return nil, fault.New(fault.Invalid, "%q is not an image digest.", digest)
	}
	img, err := s.open(digest)
	switch {
	case img.Version > formatVersion:
		return nil, fault.New(fault.Unsupported, "The image %s was made by a newer Belljar.", digest).WithHint("Update Belljar.")
	case err != nil && img.Name == "":
		return nil, fault.New(fault.Unavailable, "The image %s is missing or damaged.", digest).
			WithHint("Restore it to the image store, or make a new sandbox.").WithCause(err)
	case err != nil:
		return nil, fault.New(fault.Unavailable, "The image %s (%s) is damaged: %v.", img.Title(), digest, err).
			WithHint("Pull, import or build it again.")
	}
	return img, nil
}

// open returns as much of an image as can be read, and what is wrong with it.
func (s *Store) open(digest string) (*Image, error) {
	img := &Image{dir: s.folder(digest)}
	data, err := os.ReadFile(filepath.Join(img.dir, manifestFile))
	if err == nil {
		err = json.Unmarshal(data, img)
	}
	if img.Digest = digest; err != nil || img.Version > formatVersion {
		return img, errors.New("its manifest cannot be read")
	}
	return img, img.check()
}

func (s *Store) folder(digest string) string {
	return filepath.Join(s.dir, strings.Replace(digest, ":", "-", 1))
}

// List returns the images that are whole, newest first.
func (s *Store) List() ([]*Image, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var images []*Image
	for _, entry := range entries {
		if img, err := s.Get(strings.Replace(entry.Name(), "-", ":", 1)); err == nil {
			images = append(images, img)
		}
	}
	slices.SortFunc(images, func(a, b *Image) int { return b.Created.Compare(a.Created) })
	return images, nil
}

// Find returns the newest image of that name that was imported, or built from
// today's recipe, or else nil.
func (s *Store) Find(name string) (*Image, error) {
	if img := s.Imported(name); img != nil {
		return img, nil
	}
	if name == string(hypervisor.MacOS) {
		return nil, errNoMac
	}
	if s.IsLayered(name) {
		return s.findLayered(name)
	}
	recipe, err := loadRecipe(name)
	if err != nil {
		return nil, cmp.Or(s.Damaged(name), err)
	}
	return s.madeFrom(name, recipe)
}

func (s *Store) madeFrom(name string, recipe *recipes.Recipe) (*Image, error) {
	images, err := s.List()
	hash := recipe.Hash()
	for _, img := range images {
		if img.Name == name && img.Recipe == hash && img.Arch == s.arch && (s.after.IsZero() || img.Created.After(s.after)) {
			return img, nil
		}
	}
	return nil, err
}

// CheckName reports whether name is an image that Ensure can build.
func CheckName(name string) error {
	if slices.Contains(Names(), name) {
		return nil
	}
	return fault.New(fault.Invalid, "There is no image called %q.", name).
		WithHint("Use one of: %s; a name in `belljar image ls`; or a registry's image with its tag, such as python:3.12-slim.", strings.Join(Names(), ", "))
}

func loadRecipe(name string) (*recipes.Recipe, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	return recipes.Load(name)
}

// Ensure returns the named image, importing or building it first if need be. Only
// those report progress.
func (s *Store) Ensure(ctx context.Context, name string, progress func(client.Progress)) (*Image, error) {
	if s.IsLayered(name) {
		return s.ensureLayered(ctx, name, progress)
	}
	if img, err := s.findOrImport(ctx, name, progress); img != nil || err != nil {
		return img, err
	}
	recipe, err := loadRecipe(name)
	if err != nil {
		return nil, err
	}
	return s.EnsureRecipe(ctx, name, recipe, progress)
}

// EnsureRecipe is Ensure for any recipe.
func (s *Store) EnsureRecipe(ctx context.Context, name string, recipe *recipes.Recipe, progress func(client.Progress)) (*Image, error) {
	if progress == nil {
		progress = func(client.Progress) {}
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, StoreFault(err)
	}
	progress(client.Progress{Step: "Waiting to build the desktop image"})
	lock := flock.New(filepath.Join(s.dir, "build.lock"))
	if _, err := lock.TryLockContext(ctx, 250*time.Millisecond); err != nil {
		return nil, StoreFault(err)
	}
	defer func() { _ = lock.Close() }()
	if img, err := s.madeFrom(name, recipe); img != nil || err != nil {
		return img, err
	}
	img, err := s.build(ctx, name, recipe, progress)
	if err = StoreFault(err); err != nil && ctx.Err() == nil {
		slog.Warn("an image cannot be built", "image", name, "reason", fault.From(err).Detail)
	}
	return img, err
}

// StoreFault puts an error of the file system into plain words.
func StoreFault(err error) error {
	if _, ok := errors.AsType[*fs.PathError](err); !ok || fault.From(err).Code != fault.Internal {
		return err
	}
	return fault.New(fault.Unavailable, "The image store could not be written.").
		WithHint("Check that its folder (BELLJAR_IMAGES) is yours, and that its disk has 2 GB free.").WithCause(err)
}
