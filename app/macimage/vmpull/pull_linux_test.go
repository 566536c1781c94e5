package vmpull_test

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"belljar/app/fault"
	"belljar/app/macimage/mactest"
	"belljar/app/macimage/vmpull"
	"belljar/app/registry"
	"belljar/app/registry/registrytest"
	"belljar/app/settings"
	"belljar/hypervisor"
)

const chunk = 512 << 10

var layouts = []string{mactest.Tart, mactest.Lume, mactest.OldLume}

// disk has two chunks with noise that repeats across blocks, twenty empty ones, and a short last one.
var disk = func() []byte {
	disk, noise := make([]byte, 22*chunk+4096), rand.NewChaCha8([32]byte{})
	for _, at := range []int{0, chunk} {
		_, _ = noise.Read(disk[at : at+60<<10])
		copy(disk[at+60<<10:], disk[at:at+60<<10])
	}
	copy(disk[22*chunk:], "the end")
	return disk
}()

type scene struct {
	*testing.T
	*registrytest.Registry
	manifest v1.Manifest
	dir      string
}

func newScene(t *testing.T, layout string) *scene {
	r := registrytest.New(t)
	return &scene{t, r, mactest.Push(t, r, layout, disk, chunk), t.TempDir()}
}

func eachLayout(t *testing.T, test func(*scene)) {
	for _, layout := range layouts {
		t.Run(layout, func(t *testing.T) { test(newScene(t, layout)) })
	}
}

// changed is the manifest after a change to a copy of it.
func (s *scene) changed(change func(*v1.Manifest)) v1.Manifest {
	m := s.manifest.DeepCopy()
	change(m)
	return *m
}

func (s *scene) pull(ctx context.Context, m v1.Manifest) error {
	ref, err := registry.Parse(s.Tag("latest", m))
	require.NoError(s, err)
	limits := new(settings.Config)
	repo, err := registry.Open(ctx, ref, registry.Options{Gate: registrytest.NewNetwork(s.Host).Gate(), Config: limits})
	require.NoError(s, err)
	defer repo.Close()
	img, err := vmpull.Inspect(ctx, repo, limits)
	if err != nil {
		return err
	}
	var last float64
	if err = img.Pull(ctx, s.dir, func(done float64) { last = done }); err == nil {
		require.InDelta(s, 1, last, 0)
	}
	return err
}

func (s *scene) pullsWhole(m v1.Manifest) {
	s.Helper()
	require.NoError(s, s.pull(s.Context(), m))
	for name, want := range map[string][]byte{
		hypervisor.MacDisk: disk, hypervisor.MacAuxiliaryStorage: []byte(mactest.NVRAM), hypervisor.MacHardwareModel: []byte(mactest.HardwareModel),
	} {
		got, err := os.ReadFile(filepath.Join(s.dir, name))
		require.NoError(s, err)
		require.True(s, bytes.Equal(want, got), "%s differs", name)
	}
}

func (s *scene) stat() (stat syscall.Stat_t) {
	require.NoError(s, syscall.Stat(filepath.Join(s.dir, hypervisor.MacDisk), &stat))
	return stat
}

func asksFor(r *http.Request, layer v1.Descriptor) bool {
	return strings.HasSuffix(r.URL.Path, layer.Digest.String())
}

func TestAPullIsWholeAndSparse(t *testing.T) {
	eachLayout(t, func(s *scene) {
		s.pullsWhole(s.manifest)
		require.Less(s, s.stat().Blocks*512, int64(chunk), "zeros take no room")
		empty := s.manifest.Layers[5].Digest.String()
		asked := slices.DeleteFunc(s.Requests(), func(id string) bool { return id != empty })
		require.LessOrEqual(s, len(asked), 4, "an empty layer is not fetched twenty times")
	})
}

func TestLumesPartsMayComeInAnyOrderOrAsOne(t *testing.T) {
	s := newScene(t, mactest.Lume)
	s.pullsWhole(s.changed(func(m *v1.Manifest) { slices.Reverse(m.Layers); m.Annotations = nil }))

	s.dir, s.manifest = t.TempDir(), mactest.Push(t, s.Registry, mactest.Lume, disk, len(disk))
	maps.DeleteFunc(s.manifest.Layers[1].Annotations, func(name, _ string) bool { return !strings.HasSuffix(name, "digest") })
	s.pullsWhole(s.manifest)
}

func TestABrokenConnectionGoesOnWhereItStopped(t *testing.T) {
	eachLayout(t, func(s *scene) {
		s.Meddle(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
			registrytest.Serve(registrytest.CutAfter(w, 20_000), r, content)
			return true
		})
		s.pullsWhole(s.manifest)
		require.Contains(s, s.Requests(), s.manifest.Layers[1].Digest.String()+" bytes=40000-")
	})
}

func TestAnInterruptedPullFetchesOnlyWhatItLacks(t *testing.T) {
	eachLayout(t, func(s *scene) {
		ctx, interrupt := context.WithCancel(s.Context())
		last := s.manifest.Layers[23]
		s.Meddle(func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
			for asksFor(r, last) && ctx.Err() == nil {
				if got, _ := os.ReadFile(filepath.Join(s.dir, hypervisor.MacDisk)); bytes.HasPrefix(got, disk[:2*chunk]) {
					interrupt()
				}
			}
			return asksFor(r, last)
		})
		require.ErrorIs(s, s.pull(ctx, s.manifest), context.Canceled)

		// What is there is checked, not believed.
		file, err := os.OpenFile(filepath.Join(s.dir, hypervisor.MacDisk), os.O_WRONLY, 0)
		require.NoError(s, err)
		_, err = file.WriteAt([]byte("where zeros belong"), 2*chunk-100)
		require.NoError(s, err)
		require.NoError(s, file.Close())

		s.Meddle(nil)
		s.Requests()
		s.pullsWhole(s.manifest)
		asked := s.Requests()
		for n, wanted := range map[int]bool{1: false, 2: true, 3: false, 23: true} {
			require.Equal(s, wanted, slices.Contains(asked, s.manifest.Layers[n].Digest.String()), "layer %d", n)
		}
	})
}

func TestAFlippedByteIsRefusedAndTheNextPullIsWhole(t *testing.T) {
	eachLayout(t, func(s *scene) {
		target := s.manifest.Layers[1]
		// The fifth byte of gzip is a time, which only the layer's own digest covers.
		for _, flip := range []struct {
			layer v1.Descriptor
			at    int64
		}{{s.manifest.Layers[0], 0}, {target, 0}, {target, 4}, {target, 5000}, {target, target.Size - 1}} {
			s.dir = s.TempDir()
			s.Meddle(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
				if content = slices.Clone(content); asksFor(r, flip.layer) {
					content[flip.at] ^= 1
				}
				registrytest.Serve(w, r, content)
				return true
			})
			require.ErrorContains(s, s.pull(s.Context(), s.manifest), "The image is damaged: the layer "+flip.layer.Digest.String())
			s.Meddle(nil)
			s.pullsWhole(s.manifest)
		}
	})
}

func TestALayerIsHeldToWhatItStates(t *testing.T) {
	eachLayout(t, func(s *scene) {
		layer := s.manifest.Layers[1]
		encode := func(data []byte) []byte { return mactest.AppleLZ4(s, data, 64<<10) }
		if strings.Contains(string(layer.MediaType), "lume.disk") {
			encode = func(data []byte) []byte { return mactest.Gzip(s, data) }
		}
		for name, content := range map[string][]byte{
			"other content": disk[chunk : 2*chunk],
			"too little":    disk[:chunk-1],
			"too much":      slices.Concat(disk[:chunk], bytes.Repeat([]byte("spill"), 4<<20)),
		} {
			s.dir = s.TempDir()
			err := s.pull(s.Context(), s.changed(func(m *v1.Manifest) {
				m.Layers[1] = s.Blob(string(layer.MediaType), encode(content), layer.Annotations)
			}))
			require.ErrorContains(s, err, "does not unpack to the size and digest", name)
			got, _ := os.ReadFile(filepath.Join(s.dir, hypervisor.MacDisk))
			require.True(s, len(got) == len(disk) && !bytes.Contains(got, []byte("spill")), name)
		}

		s.dir = s.TempDir()
		s.Meddle(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
			for asksFor(r, s.manifest.Layers[0]) && r.Context().Err() == nil {
				_, _ = w.Write(content)
			}
			return asksFor(r, s.manifest.Layers[0])
		})
		require.ErrorContains(s, s.pull(s.Context(), s.manifest), "is larger than its manifest says", "a layer without end")
	})
}

func TestABadManifestIsRefusedBeforeAnyOfTheDiskIsFetched(t *testing.T) {
	s := newScene(t, mactest.Tart)
	const size = "org.cirruslabs.tart.uncompressed-size"
	configured := func(key string, value any) func(*v1.Manifest) {
		data, _ := json.Marshal(map[string]any{"hardwareModel": "AAAA", key: value})
		return func(m *v1.Manifest) { m.Layers[24] = s.Blob(string(m.Layers[24].MediaType), data, nil) }
	}
	refuses := func(want string, change func(*v1.Manifest)) {
		t.Helper()
		err := s.pull(t.Context(), s.changed(change))
		require.ErrorContains(t, err, want)
		require.NotEmpty(t, fault.From(err).Hint)
		require.NoFileExists(t, filepath.Join(s.dir, hypervisor.MacDisk))
	}
	refuses("limits.image_disk_gb", func(m *v1.Manifest) { m.Layers[2].Annotations[size] = "9223372036854775807" })
	refuses("limits.image_disk_gb", func(m *v1.Manifest) { m.Layers[2].Annotations[size] = "1099511627776" })
	refuses("limits.download_gb", func(m *v1.Manifest) { m.Layers[2].Size = 1<<63 - 1 })
	refuses("limits.nvram_mb", func(m *v1.Manifest) { m.Layers[0].Size = 1 << 30 })
	refuses("limits.manifest_bytes", func(m *v1.Manifest) { m.Layers[24].Size = 1 << 30 })
	refuses("limits.manifest_bytes", func(m *v1.Manifest) { m.Annotations["x"] = strings.Repeat("x", 4<<20) })
	refuses("gives no size", func(m *v1.Manifest) { m.Layers[2].Annotations[size] = "-5" })
	refuses("has no digest", func(m *v1.Manifest) { m.Layers[2].Annotations = map[string]string{size: "5"} })
	refuses("do not add up", func(m *v1.Manifest) { m.Layers = slices.Delete(m.Layers, 2, 3) })
	refuses("one NVRAM", func(m *v1.Manifest) { m.Layers = m.Layers[1:] })
	refuses("x-new", func(m *v1.Manifest) { m.Layers[2].MediaType = "application/x-new" })
	refuses("disk.v1", func(m *v1.Manifest) {
		m.Layers = m.Layers[:1]
		m.Layers[0].MediaType = "application/vnd.cirruslabs.tart.disk.v1"
	})
	refuses("not a macOS image", func(m *v1.Manifest) { m.Layers = nil })
	refuses(`"linux"`, configured("os", "linux"))
	refuses(`"asif"`, configured("diskFormat", "asif"))
	refuses("no hardware model", configured("hardwareModel", ""))
	refuses("cannot be read", configured("hardwareModel", "not base64"))

	s = newScene(t, mactest.Lume)
	refuses("gap, or overlap", func(m *v1.Manifest) { m.Layers[2].Annotations["org.trycua.lume.part.offset"] = "0" })
	refuses("gap, or overlap", func(m *v1.Manifest) { m.Layers, m.Annotations = m.Layers[:9], nil })
}
