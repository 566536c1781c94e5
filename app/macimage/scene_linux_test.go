package macimage_test

import (
	"archive/zip"
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/cli"
	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/home"
	"belljar/app/image"
	"belljar/app/macimage/mactest"
	"belljar/app/registry/registrytest"
	"belljar/app/settings"
	"belljar/hypervisor"
	"belljar/vzmac"
	"belljar/vzmac/helper"
)

// TestMain is also the helper and the command line.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "belljar-vz":
		helper.Main(framework{})
	case "belljar":
		os.Exit(cli.Main(cli.Options{}))
	}
	m.Run()
}

// scene is the real daemon, back end, helper and agent, on stand-ins for a Mac's
// programs, for Apple's framework and for macOS in the guest.
type scene struct {
	*testing.T
	host         *host
	home         home.Home
	owner, agent *client.Client
	registry     *registrytest.Registry
	quit         func()
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, host: &host{dir: t.TempDir(), failures: map[string][]string{}}, home: home.Home(t.TempDir()), registry: registrytest.New(t)}
	t.Setenv("BELLJAR_HOME", s.home.Dir())
	t.Setenv("BELLJAR_IMAGES", filepath.Join(t.TempDir(), "Bilder für Macs"))
	self, err := os.Executable()
	require.NoError(t, err)
	for _, name := range []string{"belljar-vz", "belljar"} {
		require.NoError(t, os.Symlink(self, s.path(name)))
	}
	s.write("agent", "the first agent")
	for key, value := range map[string]string{"secrets.store": "file", "capacity.memory_mb": "16384", "capacity.disk_percent": "0", "limits.macos_step_s": "30", "limits.macos_clicks_s": "60"} {
		s.set(key, value)
	}

	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan string, 1), make(chan struct{})
	go func() {
		defer close(done)
		defer close(ready)
		err = daemon.Run(ctx, daemon.Options{
			Listen: ":0", Backends: []hypervisor.Backend{vzmac.New(s.host)}, Mac: s.host, MacAgent: s.path("agent"), Ready: func(url string) { ready <- url },
		})
	}()
	s.quit = func() { stop(); <-done }
	t.Cleanup(func() {
		s.quit()
		require.NoError(t, err)
		require.Empty(t, s.host.attached, "a disk is still attached")
		require.NoDirExists(t, s.workshop("bench"))
	})
	url := <-ready
	s.owner, s.agent = client.New(url, s.read(s.home.OwnerToken())), client.New(url, s.read(s.home.AgentToken()))
	return s
}

func (s *scene) path(name string) string { return filepath.Join(s.host.dir, name) }
func (s *scene) set(key, value string)   { require.NoError(s, settings.Set(s.home.Config(), key, value)) }
func (s *scene) write(name, text string) {
	require.NoError(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s *scene) workshop(name string) string {
	return filepath.Join(s.home.Images(), "macos-setup", name)
}

func (s *scene) read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

// events is what the framework has done since the last call.
func (s *scene) events() string {
	defer os.Remove(s.path("events"))
	return strings.Join(strings.Fields(s.read(s.path("events"))), " ")
}

func (s *scene) mounts() (mounted []volume) {
	s.host.with(func() { mounted = s.host.mounted })
	return mounted
}

func (s *scene) ipsw(versionAndQuirks string) (path string) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	system, err := archive.CreateHeader(&zip.FileHeader{Name: "system"})
	require.NoError(s, err)
	_, _ = system.Write(bytes.Repeat([]byte("macOS"), 100_000))
	require.NoError(s, archive.SetComment(versionAndQuirks))
	require.NoError(s, archive.Close())
	s.write("Wiederherstellung ü.ipsw", content.String())
	return s.path("Wiederherstellung ü.ipsw")
}

// apple serves a restore image on loopback through serve, and counts the requests.
func (s *scene) apple(version string, serve func(http.ResponseWriter, *http.Request, []byte)) *atomic.Int32 {
	content, requests := []byte(s.read(s.ipsw(version))), new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		w.Header().Set("ETag", `"1"`)
		serve(w, r, content)
	}))
	s.Cleanup(server.Close)
	s.write("latest", server.URL+"/Restore.ipsw")
	return requests
}

func (s *scene) push(layout string, v volume) (reference string) {
	return s.registry.Tag("latest", mactest.Push(s, s.registry, layout, v.bytes(), 128<<10))
}

func (s *scene) install(versionAndQuirks string, progress func(client.Progress)) (*client.Image, error) {
	return s.owner.ImportImage(s.Context(), client.ImportRequest{Name: "macos", Path: s.ipsw(versionAndQuirks), Accept: true}, progress)
}

func (s *scene) stored(img *client.Image) (*image.Image, volume) {
	stored, err := image.NewStore(s.home.Images()).Get(img.Digest)
	require.NoError(s, err)
	v, err := load(filepath.Join(stored.Disk(), hypervisor.MacDisk))
	require.NoError(s, err)
	return stored, v
}

func (s *scene) hasNoImage() {
	s.Helper()
	list, err := s.owner.Images(s.Context())
	require.NoError(s, err)
	require.Empty(s, list.Images)
}

func (s *scene) fails(err error, code, words string) {
	s.Helper()
	require.ErrorContains(s, err, words)
	require.True(s, client.IsCode(err, code), "%#v", err)
}

func (s *scene) command(args ...string) *exec.Cmd {
	return exec.CommandContext(s.Context(), s.path("belljar"), args...)
}
