//go:build guest

// Package layers tests layers and overlays on real guests, with sources on loopback.
package layers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/registry/imagetest"
	"belljar/app/registry/registrytest"
	"belljar/e2e/rig"
)

// scene is a daemon with a store of its own, which has the desktop image.
type scene struct {
	*rig.Rig
	store string
}

func start(t *testing.T) scene {
	store := imagetest.OwnStore(t, rig.Images(t))
	r := rig.Start(t, rig.Options{Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "BELLJAR_IMAGES="+store) }})
	r.Env = append(r.Env, "BELLJAR_IMAGES="+store)
	r.Set(t, "limits.layer_s", 120)
	return scene{r, store}
}

func (s scene) cli(t *testing.T, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, s.Program, args...)
	cmd.Env = s.Env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s scene) create(t *testing.T, req client.CreateRequest) (*client.Sandbox, error) {
	ctx, cancel := context.WithTimeout(t.Context(), rig.BootTimeout)
	defer cancel()
	return s.Owner.Create(ctx, req)
}

// stored lists all that builds have left on disk.
func (s scene) stored(t *testing.T) (paths []string) {
	for _, pattern := range []string{s.store + "/sha256-*", s.store + "/layers/*", s.store + "/work/*", s.Home + "/sandboxes/builder-*"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	return paths
}

const recipe = `name = "Mirrored"

[[layers]]
copy = { from = "sources.list", to = "/etc/apt/" }

[[layers]]
copy = { from = "pip.conf", to = "/etc/pip.conf" }

[[layers]]
env = { FROM_RECIPE = "a $b 'c' é" }
`

// tamper tries to open the gate from inside, and leaves what no layer should keep.
const tamper = `echo "deb http:/""/b.test/ ./" >>/etc/apt/sources.list
cp /usr/bin/id /opt/id; chmod 4755 /opt/id; mknod /opt/disk b 254 0
sleep 600 &`

func TestLayers(t *testing.T) {
	s, served, dir := start(t), serveSources(t), filepath.Join(t.TempDir(), "my recipe é")
	write(t, dir, map[string]string{
		"mine.toml":    "\uFEFF" + strings.ReplaceAll(recipe, "\n", "\r\n"),
		"sources.list": "deb [trusted=yes] http://apt.test/ ./\n",
		"pip.conf":     "[global]\nindex-url = http://index.test/simple\ntrusted-host = index.test\n",
		"app/tool":     "#!/bin/sh\necho first\n",
		"app/a b/ü":    "deep",
		"app/.env":     "KEY=1",
	})
	out, err := s.cli(t, "image", "build", filepath.Join(dir, "mine.toml"))
	require.NoError(t, err, out)
	assert.Contains(t, out, "The image mirrored is built")

	layers := []client.Layer{
		{Apt: []string{"greet"}}, {Pip: []string{"tiny"}}, {UV: []string{"other==2"}},
		{Copy: &client.LayerCopy{From: filepath.Join(dir, "app"), To: "~/app"}},
		{Env: map[string]string{"WORD": "set"}},
		{Run: tamper},
		{Run: `curl -sf http://a.test/note >/opt/a; curl -s b.test/note >/opt/b; echo "$WORD" >/opt/word; ! pgrep -x sleep >/opt/left
			rm /etc/motd; rm -r /etc/skel; mkdir /etc/skel; ln /opt/word /opt/same`},
	}
	request := client.CreateRequest{Image: "mirrored", Layers: layers, Network: served.network}
	_, err = s.Agent.Create(t.Context(), client.CreateRequest{Layers: layers})
	require.True(t, client.IsCode(err, client.CodeForbidden), err)
	box, err := s.create(t, request)
	require.NoError(t, err)
	asked := served.requests()

	t.Run("the sandbox has each layer's work", func(t *testing.T) {
		assert.Equal(t, "from the package\n0\nfrom the wheel\npip install --system other==2\nfirst\ndeep\nset\nset a $b 'c' é\n", s.Run(t, box.ID,
			`set -e; greet; cat /opt/postinst-ran-as; python3 -c 'import tiny; print(tiny.WORD)'; cat /opt/uv-was-told
			~/app/tool; cat ~/app/a*/*; echo; touch ~/app/tool ~/app/new; cat /opt/same; echo "$WORD $FROM_RECIPE"`))
		assert.Equal(t, "a b\nnew\ntool\n", s.Run(t, box.ID, "ls -A ~/app"))
		assert.Empty(t, s.Run(t, box.ID, "find /etc/skel /var/lib/apt/lists /opt -path '/etc/skel/*' -o -name '*Packages*' -o -perm /6000 -o -type b; "+
			"ls -d /etc/motd /.belljar 2>/dev/null; cat /opt/left"))
	})
	t.Run("the builder reaches the image's sources and what is named", func(t *testing.T) {
		assert.Subset(t, asked, []string{"apt.test/greet.deb", "index.test/simple/tiny/", "a.test/note"})
		assert.NotContains(t, asked, "b.test/note")
		assert.Contains(t, s.Run(t, box.ID, "cat /opt/a /opt/b; curl -s apt.test/Packages"), "namedBelljar blocked b.test:80")
		assert.Empty(t, served.requests(), "the sandbox itself reached a source")
	})
	t.Run("overlay", func(t *testing.T) { testOverlay(t, s, box.ID) })
	require.NoError(t, s.Owner.Delete(t.Context(), box.ID))

	t.Run("the same content is not built again", func(t *testing.T) {
		require.NoError(t, os.Chtimes(filepath.Join(dir, "app/tool"), time.Now(), time.Now()))
		img, err := s.Owner.BuildImage(t.Context(), client.BuildRequest{Name: "whole", Image: "mirrored", Layers: layers}, func(p client.Progress) { t.Error(p) })
		require.NoError(t, err)
		assert.Equal(t, box.ImageDigest, img.Digest)
	})
	t.Run("a failure shows its log and keeps nothing", func(t *testing.T) {
		before := s.stored(t)
		request.Layers = append(slices.Clone(layers[:2]), client.Layer{Run: "greet >/opt/new"},
			client.Layer{Run: `cat /opt/new; printf 'red \033[31m\n' >&2; curl -sf b.test/note; echo not reached`})
		_, err := s.create(t, request)
		failure, ok := errors.AsType[*client.Error](err)
		require.True(t, ok, err)
		assert.Equal(t, client.CodeGuestFailed, failure.Code)
		for _, part := range []string{"layer 4 of 4 (run)", "status 22", "\nfrom the package\n", "\nred  [31m\n"} {
			assert.Contains(t, failure.Detail, part)
		}
		assert.NotContains(t, failure.Detail, "not reached")
		assert.Contains(t, failure.Hint, "b.test:80")
		assert.Empty(t, served.requests(), "the first layers were cached")
		assert.Equal(t, before, s.stored(t))
	})
	t.Run("an image with no shell", func(t *testing.T) { testBare(t, s, dir) })
}

func hash(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func testOverlay(t *testing.T, s scene, id string) {
	const before, after = "#!/bin/sh\necho from the package\n", "#!/bin/sh\necho overlaid\n"
	dir := t.TempDir()
	write(t, dir, map[string]string{"new": after})
	out, err := s.cli(t, "overlay", id, filepath.Join(dir, "new"), "/bin/greet", "--json")
	require.NoError(t, err, out)
	assert.JSONEq(t, fmt.Sprintf(`{"path":"/bin/greet","size":%d,"sha256":%q,"previous_sha256":%q}`, len(after), hash(after), hash(before)), out)

	cut := io.MultiReader(strings.NewReader(strings.Repeat("x", 2<<20)), iotest.ErrReader(io.ErrClosedPipe))
	_, err = s.Owner.Overlay(t.Context(), id, "/usr/bin/greet", cut, false)
	require.Error(t, err)
	done, err := s.Owner.Overlay(t.Context(), id, "~/fresh", strings.NewReader(""), true)
	require.NoError(t, err)
	assert.Equal(t, client.Overlaid{Path: "~/fresh", SHA256: hash("")}, *done)
	assert.Equal(t, "overlaid\nroot 755\nuser 755\n", s.Run(t, id, "ln -s /etc ~/link; greet; stat -c '%U %a' /usr/bin/greet ~/fresh; find /usr/bin -name '.belljar*'"))

	for path, code := range map[string]string{"~/link/passwd": client.CodeInvalid, "/etc": client.CodeInvalid, "/no/such/file": client.CodeNotFound} {
		_, err := s.Owner.Overlay(t.Context(), id, path, strings.NewReader("x"), false)
		assert.True(t, client.IsCode(err, code), "%s: %v", path, err)
	}
}

func testBare(t *testing.T, s scene, dir string) {
	programs := imagetest.HostPrograms(t, "cat", "printenv")
	reference := imagetest.Put(registrytest.New(t), "bare", v1.Config{Env: []string{"PATH=/usr/bin", "OWN=kept"}}, imagetest.Layer(t, programs...))
	out, err := s.cli(t, "up", "bare", "--image", reference, "--layer", "copy="+filepath.Join(dir, "app")+":/srv/app", "--layer", "env=ADDED=too")
	require.NoError(t, err, out)
	for want, argv := range map[string][]string{"deep": {"cat", "/srv/app/a b/ü"}, "kept\ntoo\n": {"printenv", "OWN", "ADDED"}} {
		result, err := s.Owner.Exec(t.Context(), "bare", client.ExecRequest{Argv: argv})
		require.NoError(t, err)
		assert.Equal(t, want, result.Stdout, result.Stderr)
	}
	_, err = s.Owner.BuildImage(t.Context(), client.BuildRequest{Image: reference, Layers: []client.Layer{{Run: "true"}}}, nil)
	require.ErrorContains(t, err, "no shell")
}
