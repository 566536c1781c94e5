package image

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"belljar/app/fault"
	"belljar/app/home"
	"belljar/hypervisor"
)

// passwordFile is private, and no part of the digest.
const passwordFile = "admin-password"

var bundleFiles = []string{hypervisor.MacDisk, hypervisor.MacAuxiliaryStorage, hypervisor.MacHardwareModel}

// Mac is what a manifest says of a macOS base image.
type Mac struct {
	OSVersion string `json:"os_version"`
	// Source is the registry reference of a pulled image. It is empty for one
	// that Apple's installer made.
	Source string `json:"source,omitempty"`
	// Agent is the digest of the agent's program, before it was signed.
	Agent string `json:"agent"`
}

// Draft stands for a bundle that is being set up, so that it can be booted.
func Draft(bundle string) *Image {
	macOS := string(hypervisor.MacOS)
	return &Image{Version: formatVersion, Name: macOS, OS: macOS, Arch: runtime.GOARCH, Mac: new(Mac), dir: bundle}
}

// errNoMac is for agents too, who can do nothing about it but tell the owner.
var errNoMac = fault.New(fault.Unavailable, "macOS has not been set up yet.").
	WithHint("On a Mac with Apple silicon, the owner sets it up once, with Set up macOS in the tray or `belljar image pull macos`.")

// MacName cleans the name that a macOS image is to have.
func MacName(name string) (string, error) {
	if name = CleanName(name); name == "" || name == string(hypervisor.MacOS) {
		return string(hypervisor.MacOS), nil
	}
	return name, checkOwnName(name)
}

// IsCopiedIn reports whether the folder dir holds the image's files as they were
// sealed, byte for byte.
func (i *Image) IsCopiedIn(ctx context.Context, dir string) (bool, error) {
	names, err := namesIn(dir)
	if err != nil {
		return false, err
	}
	digest, _, err := measure(ctx, dir, names)
	return digest == i.Digest, err
}

// AdminPassword is that of the administrator inside a macOS image.
func (i *Image) AdminPassword() (string, error) {
	return home.ReadText(filepath.Join(i.dir, passwordFile))
}

// Workshop is the folder in which one macOS image at a time is made. It is in
// the store, so that a finished image is only renamed, and it outlives a failure.
type Workshop struct {
	Dir   string
	store *Store
	lock  *flock.Flock
}

// OpenWorkshop fails if it is open already, in any process.
func (s *Store) OpenWorkshop() (*Workshop, error) {
	dir, err := filepath.Abs(filepath.Join(s.dir, "macos-setup"))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, StoreFault(err)
	}
	w := &Workshop{Dir: dir, store: s, lock: flock.New(dir + ".lock")}
	if mine, err := w.lock.TryLock(); err != nil {
		return nil, StoreFault(err)
	} else if !mine {
		return nil, fault.New(fault.Conflict, "macOS is being set up already.").WithHint("Wait for that to end, or cancel it.")
	}
	return w, nil
}

// Close lets the next one in.
func (w *Workshop) Close() { _ = w.lock.Close() }

// Adopt seals a bundle and moves it into the store, as the newest of its name.
func (w *Workshop) Adopt(ctx context.Context, name, bundle string, mac Mac, adminPassword string) (*Image, error) {
	img := Draft(bundle)
	img.Name, img.Mac, img.Created = name, &mac, time.Now().UTC()
	if err := img.seal(ctx); err != nil {
		return nil, err
	}
	if err := home.WriteFile(filepath.Join(bundle, passwordFile), []byte(adminPassword)); err != nil {
		return nil, err
	}
	if err := w.store.adopt(img); err != nil {
		return nil, err
	}
	return w.store.Get(img.Digest)
}
