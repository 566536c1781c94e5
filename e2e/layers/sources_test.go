//go:build guest

package layers

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

// sources is an apt repository, a package index and a plain site, all on loopback.
type sources struct {
	network *client.Network

	mu    sync.Mutex
	asked []string
}

func serveSources(t *testing.T) *sources {
	deb := debOf(t)
	content := map[string]string{
		"apt.test/greet.deb": deb,
		"apt.test/Packages":  fmt.Sprintf("%sFilename: greet.deb\nSize: %d\nSHA256: %x\n", control, len(deb), sha256.Sum256([]byte(deb))),
		"a.test/note":        "named",
		"b.test/note":        "not named",
	}
	for name, files := range map[string]map[string]string{
		"tiny": {"tiny.py": "WORD = 'from the wheel'\n"},
		// It stands in for uv, which no source on loopback has.
		"uv": {"uv-1.0.data/scripts/uv": "#!/bin/sh\necho \"$@\" >/opt/uv-was-told\n"},
	} {
		file := name + "-1.0-py3-none-any.whl"
		content["index.test/simple/"+name+"/"] = fmt.Sprintf(`<!DOCTYPE html><a href="/%s">%[1]s</a>`, file)
		content["index.test/"+file] = wheelOf(t, name, files)
	}
	s := &sources{network: &client.Network{Hosts: map[string]string{}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.Host + strings.Replace(r.URL.Path, "/./", "/", 1)
		s.mu.Lock()
		s.asked = append(s.asked, name)
		s.mu.Unlock()
		if content[name] == "" {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write([]byte(content[name]))
	}))
	t.Cleanup(server.Close)
	for _, host := range []string{"apt.test", "index.test", "a.test", "b.test"} {
		s.network.Hosts[host+":80"] = server.Listener.Addr().String()
	}
	return s
}

// requests returns those since the last call.
func (s *sources) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked
	s.asked = nil
	return asked
}

const control = "Package: greet\nVersion: 1.0\nArchitecture: all\nMaintainer: Nobody <nobody@a.test>\nDescription: greets\n"

func debOf(t *testing.T) string {
	dir := t.TempDir()
	write(t, dir, map[string]string{
		"greet/DEBIAN/control":  control,
		"greet/DEBIAN/postinst": "#!/bin/sh\nid -u >/opt/postinst-ran-as\n",
		"greet/usr/bin/greet":   "#!/bin/sh\necho from the package\n",
	})
	out, err := exec.CommandContext(t.Context(), "dpkg-deb", "--root-owner-group", "-Zgzip", "--build", filepath.Join(dir, "greet")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	deb, err := os.ReadFile(filepath.Join(dir, "greet.deb"))
	require.NoError(t, err)
	return string(deb)
}

func wheelOf(t *testing.T, name string, files map[string]string) string {
	info := name + "-1.0.dist-info/"
	files[info+"METADATA"] = "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n"
	files[info+"WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
	files[info+"RECORD"] = ""
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for path, content := range files {
		header := &zip.FileHeader{Name: path}
		header.SetMode(0o755)
		w, err := archive.CreateHeader(header)
		require.NoError(t, err)
		_, err = w.Write([]byte(content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return wheel.String()
}

// write makes those files programs that start as scripts do.
func write(t *testing.T, dir string, files map[string]string) {
	for name, content := range files {
		path, mode := filepath.Join(dir, name), os.FileMode(0o600)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), mode))
	}
}
