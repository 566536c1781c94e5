// Package bootstrap builds the desktop image on a computer without mmdebstrap. It
// gives Debian's base image a kernel, and installs the recipe in a builder that boots it.
package bootstrap

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"belljar/app/apt"
	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/pull"
	"belljar/app/settings"
	"belljar/assets/recipes"
)

const baseName = "debian-base"

// Installer is an image.Installer.
type Installer struct {
	Puller   *pull.Puller
	Builders *builder.Host
}

// Base makes the base image unless the store has it.
func (i *Installer) Base(ctx context.Context, recipe *recipes.Recipe, progress func(client.Progress)) (*image.Image, error) {
	store, config, modules := i.Puller.Images, i.Puller.Config(), recipe.Files[recipes.ModulesFile]
	reference := settings.BaseImage.In(config)
	about := image.Image{Name: baseName, Recipe: fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q", reference, modules)))}
	work, err := store.Claim(ctx, baseName)
	if err != nil {
		return nil, err
	}
	defer work.Remove()
	stored, err := store.List()
	if err != nil {
		return nil, err
	}
	for _, img := range stored {
		if img.Name == about.Name && img.Recipe == about.Recipe && img.Arch == runtime.GOARCH {
			return img, nil
		}
	}

	tree := filepath.Join(work.Dir, "tree.tar")
	if err := i.pullTree(ctx, reference, tree, progress); err != nil {
		return nil, err
	}
	boot, err := i.fetchBootFiles(ctx, tree, modules, progress)
	if err != nil {
		return nil, err
	}
	var img *image.Image
	err = join(ctx, config, func(joined io.Reader) (err error) {
		img, err = store.AddBase(ctx, about, joined)
		return err
	}, fileLayer(tree), func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(boot)), nil })
	return img, err
}

func (i *Installer) pullTree(ctx context.Context, reference, tree string, progress func(client.Progress)) error {
	report := stage(progress, "Downloading Debian's base system", 0, 50)
	remote, err := i.Puller.Open(ctx, reference, nil)
	if err != nil {
		return err
	}
	defer remote.Close()
	if err := remote.Download(ctx, func(p client.Progress) { report(float64(p.Percent) / 100) }); err != nil {
		return err
	}
	defer remote.Discard()
	return spool(tree, func(w io.Writer) error { return remote.Flatten(ctx, w) })
}

// fetchBootFiles returns a layer with the newest kernel that the tree's sources offer.
func (i *Installer) fetchBootFiles(ctx context.Context, tree string, modules []byte, progress func(client.Progress)) ([]byte, error) {
	report, config := stage(progress, "Downloading Debian's kernel", 50, 100), i.Puller.Config()
	root, err := readApt(tree)
	if err != nil {
		return nil, err
	}
	way := i.Puller.Gate().Downloads(baseServer(config))
	way.Signed = true
	defer way.Close()
	archive := apt.Archive{
		Root: root, Arch: runtime.GOARCH, Client: &http.Client{Transport: way},
		Stall: time.Duration(settings.DownloadStallS.In(config)) * time.Second,
	}
	offered, err := archive.Newest(ctx, "linux-image-")
	if err != nil {
		return nil, err
	}
	// This package only depends on the current kernel's.
	name, _, _ := strings.Cut(offered["linux-image-cloud-"+runtime.GOARCH].Depends, " ")
	current, ok := offered[name]
	if !ok {
		return nil, unfit("its package sources offer no kernel")
	}
	file, err := archive.Download(ctx, current, report)
	if err != nil {
		return nil, err
	}
	k, err := readKernel(file)
	if err != nil {
		return nil, unfit("its kernel's package cannot be read").WithCause(err)
	}
	files, err := k.bootFiles(modules)
	if err != nil {
		return nil, unfit(err.Error())
	}
	return recipes.Pack(image.BootDir, files)
}

func unfit(why string) *fault.Error {
	return fault.New(fault.Unavailable, "The desktop image cannot be built on this base image, because %s.", why).
		WithHint("Set %s to a base image of Debian %s.", settings.BaseImage.Key, recipes.Suite)
}
