package pull_test

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	server "github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/events"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/pull"
	it "belljar/app/registry/imagetest"
	"belljar/app/registry/registrytest"
	"belljar/app/settings"
	"belljar/app/tokens"
	"belljar/assets/recipes"
)

type scene struct {
	*pull.Puller
	registry *registrytest.Registry
	desktop  *image.Image
	// writable is a second registry, which takes pushes.
	writable string
}

// newScene has a store whose desktop image is a few bytes.
func newScene(t *testing.T) *scene {
	s := &scene{registry: registrytest.New(t)}
	writable := httptest.NewServer(server.New(server.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(writable.Close)
	s.writable = writable.Listener.Addr().String()
	source, err := settings.Open(filepath.Join(t.TempDir(), "config.toml"))
	require.NoError(t, err)
	s.Puller = &pull.Puller{
		Images: image.NewStore(t.TempDir()), Config: source.Latest, Settings: source, Log: slog.New(slog.DiscardHandler),
		Approvals: approvals.NewDesk(events.NewBus(func() int { return 1 }), source.Latest),
		Gate:      func() *gate.Gate { return registrytest.NewNetwork(s.registry.Host, s.writable).Gate() },
	}
	s.desktop = addDesktop(t, s.Images, time.Now())
	return s
}

func addDesktop(t *testing.T, store *image.Store, created time.Time) *image.Image {
	recipe, err := recipes.Load("linux")
	require.NoError(t, err)
	img, err := store.Add(t.Context(), image.Image{Name: "linux", OS: "linux", Arch: runtime.GOARCH, Recipe: recipe.Hash(), Created: created}, func(dir string) error {
		for _, file := range []string{"kernel", "modules.cpio", "root.ext4"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(file+created.String()), 0o600))
		}
		return nil
	})
	require.NoError(t, err)
	return img
}

// bundle puts the desktop image beside the programs, as an installer does.
func (s *scene) bundle(t *testing.T) (file string) {
	self, err := os.Executable()
	require.NoError(t, err)
	file = filepath.Join(filepath.Dir(self), "belljar-image-linux-"+runtime.GOARCH+".tar.zst")
	_, err = pull.Export(t.Context(), s.Images, "linux", file, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.Remove(file) })
	return file
}

func (s *scene) put(t *testing.T, tag string) (reference string, layer []byte) {
	noise := make([]byte, 200_000)
	_, _ = rand.Read(noise)
	layer = it.Layer(t, it.File("noise", string(noise)))
	return it.Put(s.registry, tag, v1.Config{Env: []string{"A=b=c"}, Cmd: []string{"run"}}, layer), layer
}

func (s *scene) get(t *testing.T, name string) *image.Image {
	img, err := s.Obtain(t.Context(), name, nil, nil)
	require.NoError(t, err)
	return img
}

func (s *scene) requestsFor(blob []byte) (ranges []string) {
	for _, request := range s.registry.Requests() {
		if rest, ok := strings.CutPrefix(request, registrytest.Digest(blob).String()); ok {
			ranges = append(ranges, strings.TrimSpace(rest))
		}
	}
	return ranges
}

func TestThisProcessorsImageIsChosenAndItsDigestKept(t *testing.T) {
	s := newScene(t)
	var index v1.IndexManifest
	for _, arch := range []string{"s390x", runtime.GOARCH} {
		_, d := s.registry.Publish(arch, it.Manifest(s.registry, arch, v1.Config{User: arch}, it.Layer(t, it.File("a", arch))))
		d.Platform = &v1.Platform{OS: "linux", Architecture: arch}
		index.Manifests = append(index.Manifests, d)
	}
	reference, _ := s.registry.Publish("both", index)
	img := s.get(t, reference)
	require.Equal(t, []any{index.Manifests[1].Digest.String(), runtime.GOARCH, true}, []any{img.Digest, img.Config.User, img.Headless})
	s.registry.Requests()
	require.Equal(t, img.Digest, s.get(t, img.Source).Digest)
	require.Equal(t, img.Digest, s.get(t, reference).Digest)
	require.Empty(t, s.registry.Requests())

	index.Manifests = index.Manifests[:1]
	other, _ := s.registry.Publish("other", index)
	for _, reference := range []string{other, s.registry.Host + "/test/image:s390x"} {
		_, err := s.Obtain(t.Context(), reference, nil, nil)
		require.ErrorContains(t, err, "linux/s390x")
	}
}

func TestAWrongByteIsRefusedAndACancelledPullGoesOn(t *testing.T) {
	s := newScene(t)
	reference, layer := s.put(t, "v1")
	s.registry.Meddle(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
		if len(content) == len(layer) {
			registrytest.Serve(w, r, append([]byte{0}, content[1:]...))
		}
		return len(content) == len(layer)
	})
	_, err := s.Obtain(t.Context(), reference, nil, nil)
	require.ErrorContains(t, err, "does not match its digest")

	s.registry.Meddle(func(w http.ResponseWriter, r *http.Request, content []byte) bool {
		if len(content) == len(layer) {
			_, _ = w.Write(content[:100_000])
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
		return len(content) == len(layer)
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = s.Obtain(ctx, reference, nil, func(p client.Progress) {
		if p.Percent >= 34 {
			cancel()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	require.Nil(t, s.Images.Imported(reference))

	s.registry.Meddle(nil)
	s.registry.Requests()
	require.Equal(t, image.Config{Command: []string{"run"}, Env: map[string]string{"A": "b=c"}}, s.get(t, reference).Config)
	ranges := s.requestsFor(layer)
	require.Len(t, ranges, 1)
	require.Regexp(t, `^bytes=(9\d{4}|100000)-$`, ranges[0])
}

func TestCreatesAtOnceShareOnePull(t *testing.T) {
	s := newScene(t)
	reference, layer := s.put(t, "v1")
	var pulls sync.WaitGroup
	for range 4 {
		pulls.Go(func() {
			_, err := s.Obtain(t.Context(), reference, nil, nil)
			assert.NoError(t, err)
		})
	}
	pulls.Wait()
	require.Len(t, s.requestsFor(layer), 1)
}

func TestAnAgentNeedsTheOwnersYes(t *testing.T) {
	s, agent := newScene(t), &tokens.Caller{ID: "a", Name: "agent"}
	ask := func(name string) error { _, err := s.Admit(t.Context(), agent, name); return err }
	answer := func(answer client.Answer) {
		pending := s.Approvals.List()
		require.Len(t, pending, 1)
		require.Equal(t, []string{"image", "python:3.12-slim"}, []string{pending[0].Kind, pending[0].Subject})
		_, err := s.Approvals.Answer(t.Context(), pending[0].ID, answer)
		require.NoError(t, err)
	}
	require.NoError(t, ask(""))
	require.True(t, fault.Is(ask("linx"), fault.Invalid))
	require.True(t, fault.Is(ask(" library/Python:3.12-slim"), fault.Forbidden))
	answer(client.Answer{Allow: true})
	require.NoError(t, ask("python:3.12-slim"))
	require.ErrorContains(t, ask("python:3.12-slim"), "needs the owner's approval", "a yes is for one sandbox")
	answer(client.Answer{Allow: true, Scope: client.ScopeAlways})
	require.NoError(t, ask("python:3.12-slim"))
	require.NoError(t, ask("python:3.12-slim"))

	require.NoError(t, settings.Set(s.Settings.Path(), "image.offered", "redis:*, r.test/team/*,node"))
	for name, offered := range map[string]bool{
		"redis:7": true, "r.test/team/a:1": true, "node:latest": true,
		"node:22": false, "redis2:7": false, "redis/evil:7": false, "redis:5000/x:1": false, "r.test/team2/a:1": false, "r.test.evil.test/team/a:1": false,
	} {
		require.Equal(t, offered, s.Offers(name), name)
	}
	require.Error(t, ask("python:3.12-slim"))
	answer(client.Answer{})
	require.ErrorContains(t, ask("python:3.12-slim"), "has said no")
}

func TestAVariableReplacesABuiltInName(t *testing.T) {
	t.Setenv("BELLJAR_IMAGE_LINUX", " R.test/own:1 ")
	t.Setenv("BELLJAR_IMAGE_WINDOWS", "Work")
	s := newScene(t)
	for name, want := range map[string]string{"": "r.test/own:1", "Linux": "r.test/own:1", "windows": "work", "macos": "macos"} {
		got, err := s.Admit(t.Context(), &tokens.Caller{ID: "a"}, name)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestAnImageInUseStays(t *testing.T) {
	s := newScene(t)
	reference, _ := s.put(t, "v1")
	old := s.get(t, reference)
	s.put(t, "v1")
	newer, err := s.Pull(t.Context(), client.PullRequest{Reference: reference, Name: "Mine"}, nil)
	require.NoError(t, err)
	require.Equal(t, newer.Digest, s.get(t, "mine").Digest)

	other := home.Home(t.TempDir())
	record := filepath.Join(other.Checkpoints(), "one", "checkpoint.json")
	require.NoError(t, os.MkdirAll(filepath.Dir(record), 0o700))
	require.NoError(t, os.WriteFile(record, []byte(old.Digest), 0o600))
	require.NoError(t, s.Images.Serves(other))
	running, stop := context.WithCancel(t.Context())
	defer stop()
	require.NoError(t, s.Images.Hold(running, newer))
	require.NoError(t, s.Images.Remove(t.Context(), "mine"), "it is only one of its names")
	require.ErrorContains(t, s.Images.Remove(t.Context(), reference), "in use by a sandbox")
	require.ErrorContains(t, s.Images.Remove(t.Context(), old.Digest[7:19]), "in use by a checkpoint")
	prune := func(all bool) (digests []string) {
		removed, err := s.Images.Prune(t.Context(), all)
		require.NoError(t, err)
		for _, e := range removed {
			digests = append(digests, e.Digest)
		}
		return digests
	}
	require.Empty(t, prune(true))
	stop()
	require.NoError(t, os.Remove(record))
	before := s.Images.Usage()
	require.Equal(t, []string{old.Digest}, prune(false))
	require.Less(t, s.Images.Usage(), before-200_000)
	require.Equal(t, []string{newer.Digest}, prune(true))
}

func TestDamageIsNoticedAndNamed(t *testing.T) {
	s := newScene(t)
	reference, _ := s.put(t, "v1")
	for _, when := range []time.Time{time.Now().Add(time.Hour), time.Now().Add(-time.Hour)} {
		img, err := s.Pull(t.Context(), client.PullRequest{Reference: reference, Name: "mine"}, nil)
		require.NoError(t, err, "a pull mends it")
		data, err := os.ReadFile(img.Root())
		require.NoError(t, err)
		data[len(data)/2]++
		require.NoError(t, os.Chmod(img.Root(), 0o600))
		require.NoError(t, os.WriteFile(img.Root(), data, 0o600))
		require.NoError(t, os.Chtimes(img.Root(), when, when))
		if when.Before(time.Now()) { // As when a disk decays.
			require.NoError(t, s.Images.Verify(t.Context()))
		}
		entry, err := s.Images.Lookup(reference)
		require.NoError(t, err)
		require.Contains(t, entry.Damage, "checksum")
		_, err = s.Obtain(t.Context(), "mine", nil, nil)
		require.ErrorContains(t, err, reference+" ("+img.Digest+") is damaged")
	}
}

func TestTheDesktopImageTravelsWhole(t *testing.T) {
	s, ctx := newScene(t), t.Context()
	file := s.bundle(t)
	_, err := pull.Export(ctx, s.Images, "linux", file, nil)
	require.True(t, fault.Is(err, fault.Exists))
	pinned, err := s.Push(ctx, s.desktop, s.writable+"/belljar/linux:1", nil, nil)
	require.NoError(t, err)

	t.Setenv("PATH", "") // Nothing can be built.
	for way, bring := range map[string]func() (*image.Image, error){
		"beside the programs": func() (*image.Image, error) { return s.Images.Ensure(ctx, "linux", nil) },
		"imported":            func() (*image.Image, error) { return pull.Import(ctx, s.Images, s.Config(), "", file, nil) },
		"pulled": func() (*image.Image, error) {
			return s.Pull(ctx, client.PullRequest{Reference: pinned, Name: "linux"}, nil)
		},
	} {
		s.Images = image.NewStore(t.TempDir())
		_, err := bring()
		require.NoError(t, err, way)
		img, _ := s.Images.Find("linux")
		require.NotNil(t, img, way)
		require.Equal(t, []string{s.desktop.Digest, s.desktop.Recipe}, []string{img.Digest, img.Recipe}, way)
	}

	s.Images = image.NewStore(t.TempDir())
	require.Equal(t, s.desktop.Digest, s.get(t, pinned).Digest)
	builtIn, _ := s.Images.Find("linux")
	require.Nil(t, builtIn, "a registry cannot make its image the built-in one")

	data, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, data[:len(data)-30], 0o600))
	_, err = pull.Import(ctx, image.NewStore(t.TempDir()), s.Config(), "", file, nil)
	require.True(t, fault.Is(err, fault.Invalid), err)
}

func TestAFresherBundledImageTakesOver(t *testing.T) {
	s := newScene(t)
	file, built := s.bundle(t), s.desktop.Created
	unpacks := func(want *image.Image) (did bool) {
		img, err := s.Obtain(t.Context(), "linux", nil, func(client.Progress) { did = true })
		require.NoError(t, err)
		require.Equal(t, want.Digest, img.Digest)
		return did
	}
	s.Images = image.NewStore(t.TempDir())
	old := addDesktop(t, s.Images, built.Add(-time.Hour))
	require.True(t, unpacks(s.desktop))
	require.False(t, unpacks(s.desktop))
	require.Equal(t, old.Digest, s.get(t, old.Digest).Digest, "sandboxes keep theirs")
	require.False(t, unpacks(addDesktop(t, s.Images, built.Add(time.Hour))), "a later build of the owner's")

	s.Images = image.NewStore(t.TempDir())
	addDesktop(t, s.Images, built.Add(-time.Hour))
	kernel, err := s.Images.Kernel(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, s.desktop.Digest, kernel.Digest)

	require.NoError(t, os.WriteFile(file, []byte("damaged"), 0o600))
	s.Images = image.NewStore(t.TempDir())
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	_, err = s.Obtain(t.Context(), "linux", nil, nil)
	require.ErrorContains(t, err, "cannot be imported")
	require.Contains(t, fault.From(err).Hint, "install it again")
	require.Contains(t, logged.String(), "cannot be imported", "a problem report has only the log")
	require.False(t, unpacks(addDesktop(t, s.Images, built.Add(-time.Hour))), "the stored image still serves")
}

func TestATarOfDockerSaveIsImported(t *testing.T) {
	s, file := newScene(t), filepath.Join(t.TempDir(), "saved.tar")
	packed := it.Layer(t, it.File("a", "saved content"))
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil })
	require.NoError(t, err)
	sum, err := layer.DiffID()
	require.NoError(t, err)
	load := func(sum v1.Hash) (*image.Image, error) {
		config := `{"os":"linux","architecture":"` + runtime.GOARCH + `","config":{"User":"app"},"rootfs":{"diff_ids":["` + sum.String() + `"]}}`
		var saved bytes.Buffer
		out := tar.NewWriter(&saved)
		require.NoError(t, out.AddFS(fstest.MapFS{
			"manifest.json": {Data: []byte(`[{"Config":"c","RepoTags":["app:1","app:latest"],"Layers":["l"]}]`)}, "c": {Data: []byte(config)}, "l": {Data: packed},
		}))
		require.NoError(t, out.Close())
		require.NoError(t, os.WriteFile(file, saved.Bytes(), 0o600))
		return pull.Import(t.Context(), s.Images, s.Config(), "", file, nil)
	}
	_, err = load(registrytest.Digest(nil))
	require.ErrorContains(t, err, "does not match its digest")
	img, err := load(sum)
	require.NoError(t, err)
	require.Equal(t, []any{[]string{"app:1", "app:latest"}, "app"}, []any{img.Tags, img.Config.User})
	root, err := os.ReadFile(img.Root())
	require.NoError(t, err)
	require.Contains(t, string(root), "saved content")
}
