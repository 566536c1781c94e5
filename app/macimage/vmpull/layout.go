// Package vmpull turns a Tart or Lume image in a registry into a macOS bundle.
package vmpull

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"belljar/app/fault"
	"belljar/app/registry"
	"belljar/app/settings"
)

// The media types of the three layouts.
const (
	tartPrefix = "application/vnd.cirruslabs.tart."
	tartConfig = tartPrefix + "config.v1"
	tartDisk   = tartPrefix + "disk.v2"
	tartNVRAM  = tartPrefix + "nvram.v1"

	lumeConfig = "application/vnd.trycua.lume.config.v1+json"
	lumeDisk   = "application/vnd.trycua.lume.disk.v1"
	lumeNVRAM  = "application/vnd.trycua.lume.nvram.v1"

	oldLumeConfig = "application/vnd.oci.image.config.v1+json"
	oldLumeDisk   = "application/octet-stream+lz4"
	oldLumeNVRAM  = "application/octet-stream"
)

// format is how one tool lays an image out.
type format struct {
	tool                string
	config, disk, nvram string
	gzip                bool
	// The names of annotations: two of each disk layer, and one of the manifest.
	size, digest, diskSize string
}

var formats = []format{
	{
		tool: "Tart", config: tartConfig, disk: tartDisk, nvram: tartNVRAM,
		size: "org.cirruslabs.tart.uncompressed-size", digest: "org.cirruslabs.tart.uncompressed-content-digest",
		diskSize: "org.cirruslabs.tart.uncompressed-disk-size",
	},
	{
		tool: "Lume", config: lumeConfig, disk: lumeDisk, nvram: lumeNVRAM, gzip: true,
		size: "org.trycua.lume.content.uncompressed-size", digest: "org.trycua.lume.content.uncompressed-digest",
		diskSize: "org.trycua.lume.total-uncompressed-size",
	},
	{
		tool: "Lume", config: oldLumeConfig, disk: oldLumeDisk, nvram: oldLumeNVRAM,
		size: "org.trycua.lume.uncompressed-size", digest: "org.trycua.lume.uncompressed-content-digest",
		diskSize: "org.trycua.lume.uncompressed-disk-size",
	},
}

// Only Lume's newer layout says where a layer belongs.
const (
	partNumber = "org.trycua.lume.part.number"
	partTotal  = "org.trycua.lume.part.total"
	partOffset = "org.trycua.lume.part.offset"
)

// Image is a macOS image whose manifest and configuration have been checked.
type Image struct {
	// Digest is that of its manifest.
	Digest string
	// DownloadBytes is the size of its layers, each counted once.
	DownloadBytes int64
	DiskBytes     int64

	repo          *registry.Repository
	format        format
	nvram         v1.Descriptor
	chunks        []chunk
	hardwareModel []byte
}

// chunk is a layer, and the part of the disk that it holds.
type chunk struct {
	layer        v1.Descriptor
	offset, size int64
	digest       v1.Hash
}

// Inspect reads an image's manifest and configuration, and nothing of its disk.
func Inspect(ctx context.Context, repo *registry.Repository, limits *settings.Config) (*Image, error) {
	manifest, err := repo.Manifest(ctx)
	if err != nil {
		return nil, err
	}
	img, config, err := layOut(&manifest.Manifest, limits)
	if err != nil {
		return nil, err
	}
	img.repo, img.Digest = repo, manifest.Digest.String()
	data, err := repo.ReadBlob(ctx, config)
	if err != nil {
		return nil, err
	}
	img.hardwareModel, err = hardwareModelIn(data)
	return img, err
}

func layOut(m *v1.Manifest, limits *settings.Config) (img *Image, config v1.Descriptor, err error) {
	img = new(Image)
	if img.format, err = formatOf(m); err != nil {
		return nil, config, err
	}
	byType := map[string][]v1.Descriptor{}
	for _, layer := range m.Layers {
		kind := string(layer.MediaType)
		if !slices.Contains([]string{img.format.config, img.format.disk, img.format.nvram}, kind) {
			return nil, config, unknownLayer(kind)
		}
		byType[kind] = append(byType[kind], layer)
	}
	configs, nvrams := byType[img.format.config], byType[img.format.nvram]
	if len(configs) == 0 && string(m.Config.MediaType) == img.format.config {
		configs = []v1.Descriptor{m.Config}
	}
	if len(configs) != 1 || len(nvrams) != 1 {
		return nil, config, registry.Damaged("it must have one configuration and one NVRAM")
	}
	config, img.nvram = configs[0], nvrams[0]
	err = cmp.Or(
		within(limits, settings.ManifestBytes, 0, "The size of the image's configuration", config.Size),
		within(limits, settings.NVRAMMB, 20, "The size of the image's NVRAM", img.nvram.Size),
		img.place(byType[img.format.disk], m.Annotations[img.format.diskSize], limits),
		img.measure(m.Layers, limits),
	)
	return img, config, err
}

func formatOf(m *v1.Manifest) (format, error) {
	for _, layer := range m.Layers {
		if i := slices.IndexFunc(formats, func(f format) bool { return f.disk == string(layer.MediaType) }); i >= 0 {
			return formats[i], nil
		}
	}
	for _, layer := range m.Layers {
		kind := string(layer.MediaType)
		if strings.HasPrefix(kind, tartPrefix+"disk.") || strings.HasPrefix(kind, oldLumeNVRAM+"+") || strings.Contains(kind, "part.number=") {
			return format{}, unknownLayer(kind)
		}
	}
	return format{}, errForeign
}

var errForeign = fault.New(fault.Unsupported, "This is not a macOS image of Tart or Lume.").WithHint("Name one that `tart push` or `lume push` made.")

// Reads reports whether a manifest is of Tart or Lume, in any version.
func Reads(m *v1.Manifest) bool {
	_, err := formatOf(m)
	return !errors.Is(err, errForeign)
}

func unknownLayer(kind string) error {
	return fault.New(fault.Unsupported, "The image has a layer of the type %.100q, which Belljar does not read.", kind).
		WithHint("Push it again with a current Tart or Lume.")
}

// within checks a size in bytes against a limit in units of 1<<shift bytes.
func within(limits *settings.Config, limit settings.Limit, shift int, what string, size int64) error {
	switch {
	case size <= 0:
		return registry.Damaged("it gives no size for one of its parts")
	case size > int64(limit.In(limits))<<shift:
		return limit.Exceeded(limits, what)
	}
	return nil
}

// number is negative for an annotation that is missing or wrong.
func number(annotation string) int64 {
	n, err := strconv.ParseInt(annotation, 10, 64)
	if err != nil {
		return -1
	}
	return n
}

// place puts the disk's layers end to end.
func (i *Image) place(layers []v1.Descriptor, diskSize string, limits *settings.Config) error {
	const what = "The size of the image's disk"
	slices.SortStableFunc(layers, func(a, b v1.Descriptor) int {
		return cmp.Compare(number(a.Annotations[partNumber]), number(b.Annotations[partNumber]))
	})
	for n, layer := range layers {
		c := chunk{layer: layer, offset: i.DiskBytes, size: number(layer.Annotations[i.format.size])}
		if len(layers) == 1 && c.size < 0 {
			c.size = number(diskSize)
		}
		i.DiskBytes += c.size
		err := cmp.Or(within(limits, settings.ImageDiskGB, 30, what, c.size), within(limits, settings.ImageDiskGB, 30, what, i.DiskBytes))
		if err != nil {
			return err
		}
		for name, want := range map[string]int64{partNumber: int64(n), partTotal: int64(len(layers)), partOffset: c.offset} {
			if said, ok := layer.Annotations[name]; ok && number(said) != want {
				return registry.Damaged("the parts of its disk leave a gap, or overlap")
			}
		}
		if c.digest, err = v1.NewHash(layer.Annotations[i.format.digest]); err != nil {
			return registry.Damaged("a part of its disk has no digest")
		}
		i.chunks = append(i.chunks, c)
	}
	if diskSize != "" && number(diskSize) != i.DiskBytes {
		return registry.Damaged("the parts of its disk do not add up to its size")
	}
	return nil
}

func (i *Image) measure(layers []v1.Descriptor, limits *settings.Config) error {
	const what = "The size of the download"
	seen, total := map[v1.Hash]bool{}, int64(0)
	for _, layer := range layers {
		total += layer.Size
		if err := cmp.Or(within(limits, settings.DownloadGB, 30, what, layer.Size), within(limits, settings.DownloadGB, 30, what, total)); err != nil {
			return err
		}
		if !seen[layer.Digest] {
			i.DownloadBytes += layer.Size
		}
		seen[layer.Digest] = true
	}
	return nil
}

// hardwareModelIn leaves the machine's identifier behind: each sandbox gets its own.
func hardwareModelIn(data []byte) ([]byte, error) {
	var config struct {
		OS, Arch, DiskFormat string
		HardwareModel        []byte
	}
	switch err := json.Unmarshal(data, &config); {
	case err != nil:
		return nil, registry.Damaged("its configuration cannot be read").WithCause(err)
	case !slices.Contains([]string{"", "darwin", "macos"}, strings.ToLower(config.OS)) || cmp.Or(config.Arch, "arm64") != "arm64":
		return nil, fault.New(fault.Unsupported, "The image holds %.60q, not macOS for Apple silicon.", strings.TrimSpace(config.OS+" "+config.Arch)).
			WithHint("For Linux, use the image linux.")
	case cmp.Or(config.DiskFormat, "raw") != "raw":
		return nil, fault.New(fault.Unsupported, "The image's disk has the format %.40q, which Belljar does not read.", config.DiskFormat).
			WithHint("Choose an image with a raw disk.")
	case len(config.HardwareModel) == 0:
		return nil, registry.Damaged("its configuration has no hardware model")
	}
	return config.HardwareModel, nil
}

// Tool is Tart or Lume.
func (i *Image) Tool() string { return i.format.tool }
