// Package mactest makes Tart and Lume images for tests, with encoders that are not ours.
package mactest

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"os/exec"
	"slices"
	"strconv"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"belljar/app/registry/registrytest"
)

//go:embed encode.py
var encoder string

// What every image holds besides its disk.
const (
	HardwareModel = "a hardware model"
	NVRAM         = "some boot data"
)

// The layouts.
const (
	Tart    = "tart"
	Lume    = "lume"
	OldLume = "old-lume"
)

func filter(t testing.TB, in []byte, program string, args ...string) []byte {
	cmd := exec.Command(program, args...)
	cmd.Stdin = bytes.NewReader(in)
	out, err := cmd.Output()
	require.NoError(t, err, "%s is needed, and python3 needs liblz4", program)
	return out
}

// AppleLZ4 encodes data with liblz4, in linked blocks of the given size.
func AppleLZ4(t testing.TB, data []byte, block int) []byte {
	return filter(t, data, "python3", "-c", encoder, strconv.Itoa(block))
}

// Gzip encodes data with the gzip program.
func Gzip(t testing.TB, data []byte) []byte { return filter(t, data, "gzip", "-n1") }

// Push stores the layers of an image, and returns its manifest to be tagged.
// The layers of the disk are those from the second on, and the NVRAM's is the first.
func Push(t testing.TB, r *registrytest.Registry, layout string, disk []byte, chunkBytes int) v1.Manifest {
	config := []byte(`{"os":"darwin","arch":"arm64","ecid":"AAAA","hardwareModel":"` + base64.StdEncoding.EncodeToString([]byte(HardwareModel)) + `"}`)
	total := strconv.Itoa(len(disk))
	m := v1.Manifest{Config: r.Blob("application/vnd.oci.image.config.v1+json", []byte("{}"), nil)}
	parts := slices.Collect(slices.Chunk(disk, chunkBytes))
	encoded := map[v1.Hash][]byte{}
	for n, part := range parts {
		digest, size := registrytest.Digest(part), strconv.Itoa(len(part))
		if encoded[digest] == nil && layout == Lume {
			encoded[digest] = Gzip(t, part)
		} else if encoded[digest] == nil {
			encoded[digest] = AppleLZ4(t, part, 64<<10)
		}
		kind, notes := "application/vnd.cirruslabs.tart.disk.v2", map[string]string{
			"org.cirruslabs.tart.uncompressed-size": size, "org.cirruslabs.tart.uncompressed-content-digest": digest.String(),
		}
		switch layout {
		case Lume:
			kind, notes = "application/vnd.trycua.lume.disk.v1", map[string]string{
				"org.trycua.lume.content.uncompressed-size": size, "org.trycua.lume.content.uncompressed-digest": digest.String(),
				"org.trycua.lume.part.number": strconv.Itoa(n), "org.trycua.lume.part.total": strconv.Itoa(len(parts)),
				"org.trycua.lume.part.offset": strconv.Itoa(n * chunkBytes),
			}
		case OldLume:
			kind, notes = "application/octet-stream+lz4", map[string]string{
				"org.trycua.lume.uncompressed-size": size, "org.trycua.lume.uncompressed-content-digest": digest.String(),
			}
		}
		m.Layers = append(m.Layers, r.Blob(kind, encoded[digest], notes))
	}
	nvram := "application/vnd.cirruslabs.tart.nvram.v1"
	switch layout {
	case Tart:
		m.Layers = append(m.Layers, r.Blob("application/vnd.cirruslabs.tart.config.v1", config, nil))
		m.Annotations = map[string]string{"org.cirruslabs.tart.uncompressed-disk-size": total}
	case Lume:
		nvram = "application/vnd.trycua.lume.nvram.v1"
		m.Config = r.Blob("application/vnd.trycua.lume.config.v1+json", bytes.Replace(config, []byte("darwin"), []byte("macOS"), 1), nil)
		m.Annotations = map[string]string{"org.trycua.lume.total-uncompressed-size": total}
	case OldLume:
		nvram = "application/octet-stream"
		m.Layers = append(m.Layers, r.Blob("application/vnd.oci.image.config.v1+json", config, nil))
		m.Annotations = map[string]string{"org.trycua.lume.uncompressed-disk-size": total}
	}
	m.Layers = slices.Insert(m.Layers, 0, r.Blob(nvram, []byte(NVRAM), nil))
	return m
}
