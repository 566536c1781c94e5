// Package imagetest makes small container images, and puts them on a registry on loopback.
package imagetest

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/require"

	"belljar/app/registry/registrytest"
)

// Entry is one entry of a layer.
type Entry struct {
	tar.Header
	Content string
}

// File is a file that anyone may read and run.
func File(name, content string) Entry {
	return Entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o755}, content}
}

// Dir is a folder.
func Dir(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}}
}

// Symlink is a symbolic link.
func Symlink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

// Link is a hard link.
func Link(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

// Layer packs entries with tar and gzip.
func Layer(t require.TestingT, entries ...Entry) []byte {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipped)
	for _, e := range entries {
		e.Size = int64(len(e.Content))
		require.NoError(t, archive.WriteHeader(&e.Header))
		_, err := archive.Write([]byte(e.Content))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

// GoProgram builds a main package into a static program, to be put at name. Call
// it before registrytest.New, which hides Go's cache along with the home.
func GoProgram(t testing.TB, name, pkg string) Entry {
	path := filepath.Join(t.TempDir(), "program")
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", path, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	out, err := build.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return hostFile(t, name, path)
}

var libraryPath = regexp.MustCompile(`(/\S+) \(0x`)

// HostPrograms are programs of this Linux computer, in /usr/bin, with their libraries.
func HostPrograms(t testing.TB, programs ...string) []Entry {
	files := map[string]string{}
	for _, program := range programs {
		path, err := exec.LookPath(program)
		require.NoError(t, err)
		files["usr/bin/"+filepath.Base(program)] = path
		libraries, _ := exec.CommandContext(t.Context(), "ldd", path).Output() // A static program has none.
		for _, match := range libraryPath.FindAllStringSubmatch(string(libraries), -1) {
			files[strings.TrimPrefix(match[1], "/")] = match[1]
		}
	}
	entries := []Entry{Symlink("bin", "usr/bin")}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, hostFile(t, name, files[name]))
	}
	return entries
}

func hostFile(t testing.TB, name, path string) Entry {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return File(name, string(content))
}

// Manifest stores an image's blobs for Linux on arch, and describes it.
func Manifest(r *registrytest.Registry, arch string, config v1.Config, layers ...[]byte) v1.Manifest {
	data, _ := json.Marshal(v1.ConfigFile{OS: "linux", Architecture: arch, Config: config})
	m := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: r.Blob(string(types.OCIConfigJSON), data, nil)}
	for _, layer := range layers {
		m.Layers = append(m.Layers, r.Blob(string(types.OCILayer), layer, nil))
	}
	return m
}

// Put stores an image for this computer's processor, and returns its reference.
// Its layers come lowest first.
func Put(r *registrytest.Registry, tag string, config v1.Config, layers ...[]byte) string {
	reference, _ := r.Publish(tag, Manifest(r, runtime.GOARCH, config, layers...))
	return reference
}
