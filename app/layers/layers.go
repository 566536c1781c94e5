// Package layers makes an image from another and a list of steps. Each step that
// changes files runs in a builder, and becomes a small disk over the image's root.
package layers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"belljar/app/builder"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/image"
	"belljar/app/machine"
	"belljar/app/settings"
	"belljar/hypervisor"
)

// Maker builds layers, and finds those that are built.
type Maker struct {
	images   *image.Store
	obtain   Obtain
	builders *builder.Host
	surveyor *surveyor
	cache    cache
	turns    chan struct{}
}

// Obtain gets the image that a recipe starts from, by its name as it was typed.
type Obtain func(ctx context.Context, name string, progress func(client.Progress)) (*image.Image, error)

// New returns a Maker that copies nothing from home, which is Belljar's.
func New(images *image.Store, obtain Obtain, builders *builder.Host, home string) *Maker {
	return &Maker{
		images: images, obtain: obtain, builders: builders, surveyor: newSurveyor(home), cache: cache{images},
		turns: make(chan struct{}, settings.Builders.In(builders.Config())),
	}
}

// Order asks for layers over an image.
type Order struct {
	Base   *image.Image
	Layers []client.Layer
	// Network is what the builder may reach, besides package sources and the URLs in Layers.
	Network client.Network
	// Name, if set, leads to the result.
	Name    string
	Runtime string
	// Force uses nothing that is cached.
	Force bool

	// builtIn is in place of Name, for one of Belljar's own recipes.
	builtIn string
}

// Unnamed is what the store calls layers over an image, if they have no name of their own.
func Unnamed(base string) string { return base + "+layers" }

// planned is a layer with what comes before it worked out.
type planned struct {
	client.Layer
	number int
	// key stands for the base and for the content of all layers up to this one.
	key string
	// disk is its place among the image's disks. An env layer has none, and has that of the next.
	disk   int
	env    map[string]string
	source *source
}

// job is an order being carried out.
type job struct {
	*Maker
	Order
	layers []planned
	config *settings.Config
	report func(client.Progress)
}

// Make returns the image that an order describes. Only a build reports progress, which may be nil.
func (m *Maker) Make(ctx context.Context, order Order, progress func(client.Progress)) (*image.Image, error) {
	j := &job{Maker: m, Order: order, config: m.builders.Config(), report: progress}
	if progress == nil {
		j.report = func(client.Progress) {}
	}
	if err := j.plan(ctx); err != nil {
		return nil, err
	}
	img := j.cached()
	if img == nil {
		j.report(client.Progress{Step: "Waiting to build the layers"})
		// Those who want the same at once share one build.
		work, err := m.images.Claim(ctx, "layers-"+j.last().key)
		if err != nil {
			return nil, err
		}
		defer work.Remove()
		if img = j.cached(); img == nil {
			return j.store(ctx)
		}
	}
	if j.Name == "" || img.Is(j.Name) {
		return img, nil
	}
	return m.images.Tag(ctx, img.Digest, j.Name)
}

func (j *job) last() planned { return j.layers[len(j.layers)-1] }

// key stands for the result. A built-in image is never one that the user has named.
func (j *job) key() string { return j.last().key + j.builtIn }

func (j *job) cached() *image.Image {
	if j.Force {
		return nil
	}
	return j.cache.find(whole, j.key())
}

func (j *job) plan(ctx context.Context) error {
	if j.Base.OS != string(hypervisor.Linux) {
		return ErrNotLinux
	}
	layers, err := Check(j.Layers, j.config)
	if err != nil {
		return err
	}
	before := planned{key: j.Base.Digest, disk: len(j.Base.LayerDisks()), env: j.Base.Config.Env}
	for i, layer := range layers {
		p, content := planned{Layer: layer, number: i + 1, disk: before.disk, env: amended(before.env, layer.Env)}, layer
		if layer.Copy != nil {
			if p.source, err = j.surveyor.survey(ctx, layer.Copy.From, j.config); err != nil {
				return numbered(p.number, err)
			}
			content.Copy = &client.LayerCopy{From: p.source.digest(), To: layer.Copy.To}
		}
		encoded, _ := json.Marshal([]any{cacheVersion, before.key, content}) // Plain data always marshals.
		p.key = fmt.Sprintf("%x", sha256.Sum256(encoded))
		if j.layers, before = append(j.layers, p), p; layer.Env == nil {
			before.disk++
		}
	}
	if before.disk > hypervisor.MaxExtraDisks {
		return fault.New(fault.TooLarge, "The image would have %d layers that change files, and a machine has room for %d.", before.disk, hypervisor.MaxExtraDisks).
			WithHint("Join some run layers into one.")
	}
	return nil
}

// ErrNotLinux refuses layers over another system.
var ErrNotLinux = fault.New(fault.Unsupported, "Layers can only be added to a Linux image.").WithHint("Leave layers out, and install the software in the sandbox.")

// store adds the image. Nothing is kept unless every layer is built.
func (j *job) store(ctx context.Context) (*image.Image, error) {
	about := image.Image{
		Name: cmp.Or(j.Name, j.builtIn, Unnamed(j.Base.Name)), Recipe: j.builtIn,
		OS: j.Base.OS, Arch: j.Base.Arch, Headless: j.Base.Headless, Config: j.Base.Config,
	}
	if about.Config.Env = j.last().env; j.Name != "" {
		about.Tags = []string{j.Name}
	}
	img, err := j.images.Add(ctx, about, func(dir string) error {
		if err := j.Base.LinkUnder(dir, j.key()); err != nil {
			return err
		}
		reused, err := j.reuse(dir)
		if err == nil && slices.ContainsFunc(j.layers[reused:], func(p planned) bool { return p.Env == nil }) {
			err = j.buildFrom(ctx, dir, reused)
		}
		if err == nil {
			j.report(client.Progress{Step: "Storing the layers", Percent: 95})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return img, image.StoreFault(j.cache.remember(img, j.key(), j.layers))
}

// reuse links the disks of as many of the first layers as some image has, and counts those layers.
func (j *job) reuse(dir string) (int, error) {
	for n := len(j.layers); n > 0 && !j.Force; n-- {
		donor := cmp.Or(j.cache.find(whole, j.layers[n-1].key), j.cache.find(part, j.layers[n-1].key))
		if donor == nil {
			continue
		}
		for _, layer := range j.layers[:n] {
			if layer.Env != nil {
				continue
			}
			if err := os.Link(image.LayerDisk(filepath.Dir(donor.Root()), layer.disk), image.LayerDisk(dir, layer.disk)); err != nil {
				return 0, err
			}
		}
		return n, nil
	}
	return 0, nil
}

// buildFrom makes the disks of the layers that follow those that were reused. Each
// disk leaves the builder before the next layer runs, which so cannot alter it.
func (j *job) buildFrom(ctx context.Context, dir string, reused int) error {
	select {
	case j.turns <- struct{}{}:
		defer func() { <-j.turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	j.report(client.Progress{Step: "Starting the builder", Percent: 2})
	req := builder.Request{Image: j.Base, Runtime: j.Runtime, Network: j.Network, Named: j.namedHosts()}
	for _, layer := range j.layers[:reused] {
		if layer.Env == nil {
			req.Disks = append(req.Disks, machine.Disk{Path: image.LayerDisk(dir, layer.disk)})
		}
	}
	vm, err := j.builders.Start(ctx, req)
	if err != nil {
		return err
	}
	defer vm.Close()
	pip := &pipSearch{job: j, vm: vm}
	for i, layer := range j.layers {
		err := pip.before(ctx, i)
		switch {
		case err != nil || layer.Env != nil:
		case i < reused:
			j.report(client.Progress{Step: "Using the cached " + j.title(layer), Percent: j.percent(layer)})
			err = vm.Stack(ctx, layer.disk-j.layers[0].disk+1)
		default:
			err = j.build(ctx, vm, layer, image.LayerDisk(dir, layer.disk))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
