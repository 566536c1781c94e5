//go:build guest && linux

package bootstrap

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"belljar/app/apt/apttest"
	"belljar/app/registry/imagetest"
	"belljar/app/registry/registrytest"
	"belljar/assets/recipes"
)

// serveDebian puts Debian's base system on a loopback registry, and returns its reference. Its
// one package source is on the same server, signed anew, and has the kernel and the packages.
func serveDebian(t *testing.T, packages []string) string {
	dir, err := os.MkdirTemp("/var/tmp", "belljar-debian-") //nolint:usetesting // Subordinate IDs must reach it.
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	require.NoError(t, os.Chmod(dir, 0o755))
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	// The package that is named stands for the kernel, which depends on much that is not needed.
	const download = `mkdir -p /debs/partial; cd /debs; apt="apt-get -qq -o APT::Sandbox::User=root -o Dir::Cache::archives=/debs"
$apt --download-only --no-install-recommends install %s
$apt download pulseaudio linux-image-cloud-%s $(apt-cache depends linux-image-cloud-%[2]s | sed -n "s/^ *Depends: //p")`
	cmd := exec.CommandContext(ctx, "mmdebstrap", "--mode=unshare", "--variant=apt", "--dpkgopt=force-unsafe-io",
		`--customize-hook=chroot "$1" env -u TMPDIR -u APT_CONFIG sh -ec '`+fmt.Sprintf(download, strings.Join(packages, " "), runtime.GOARCH)+`'`,
		"--customize-hook=copy-out /debs .", `--customize-hook=rm -r "$1/debs" "$1/etc/apt/sources.list"`, recipes.Suite, "base.tar")
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)

	names, err := filepath.Glob(filepath.Join(dir, "debs", "*.deb"))
	require.NoError(t, err)
	var debs [][]byte
	for _, name := range names {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		debs = append(debs, data)
	}
	base, err := os.ReadFile(filepath.Join(dir, "base.tar"))
	require.NoError(t, err)

	archive, registry := apttest.New(t), registrytest.New(t)
	archive.Publish(t, recipes.Suite, runtime.GOARCH, "", debs...)
	registry.Meddle(func(w http.ResponseWriter, r *http.Request, _ []byte) bool {
		name, ours := strings.CutPrefix(r.URL.Path, "/debian/")
		if ours {
			http.ServeFileFS(w, r, archive.Files, name)
		}
		return ours
	})
	sources := fmt.Sprintf("Types: deb\nURIs: http://%s/debian\nSuites: %s\nComponents: main\nSigned-By: /usr/share/keyrings/test.pgp\n", registry.Host, recipes.Suite)
	return imagetest.Put(registry, recipes.Suite, v1.Config{Cmd: []string{"bash"}}, base, imagetest.Layer(t,
		imagetest.File("etc/apt/sources.list.d/debian.sources", sources), imagetest.File("usr/share/keyrings/test.pgp", string(archive.Keyring(t))),
	))
}
