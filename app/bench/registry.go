package bench

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"

	"belljar/app/registry"
)

// A layer has files of 4 bytes to 512 KiB, about 100 MB in all.
const layerFiles, largestFile = 2000, 512 << 10

// layerRegistry serves, on loopback, an image for each number of its layers.
type layerRegistry struct {
	server  *http.Server
	address string
	// layers are paths.
	layers []string
}

func (r *layerRegistry) reference(layers int) string {
	return fmt.Sprintf("%s/bench:%d", r.address, layers)
}

// startRegistry makes each file scale times its usual size.
func startRegistry(ctx context.Context, dir string, layers, scale int) (*layerRegistry, error) {
	r := new(layerRegistry)
	data := fmt.Appendf(nil, `{"os":"linux","architecture":%q}`, runtime.GOARCH)
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: registry.InMemory(types.OCIConfigJSON, data).Descriptor}
	files := map[string]string{}
	content := map[string][]byte{"v2": nil, manifest.Config.Digest.String(): data}
	for n := 1; n <= layers; n++ {
		file := filepath.Join(dir, fmt.Sprintf("%d-%d.tar.gz", scale, n))
		layer, err := writeLayer(file, n, scale)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		files[layer.Digest.String()], r.layers, manifest.Layers = file, append(r.layers, file), append(manifest.Layers, layer)
		content[strconv.Itoa(n)], _ = json.Marshal(manifest)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r.address = listener.Addr().String()
	r.server = &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if file, ok := files[path.Base(req.URL.Path)]; ok {
			http.ServeFile(w, req, file)
		} else {
			_, _ = w.Write(content[path.Base(req.URL.Path)])
		}
	})}
	go func() { _ = r.server.Serve(listener) }()
	return r, nil
}

// writeLayer fills its files with pieces of this program, which pack as an image's programs do.
func writeLayer(file string, n, scale int) (d v1.Descriptor, err error) {
	self, err := os.Executable()
	if err != nil {
		return d, err
	}
	program, err := os.ReadFile(self)
	if err != nil {
		return d, err
	}
	f, err := os.Create(file)
	if err != nil {
		return d, err
	}
	defer func() { _ = f.Close() }()
	packer, _ := gzip.NewWriterLevel(f, gzip.BestSpeed)
	archive, random := tar.NewWriter(packer), rand.New(rand.NewPCG(uint64(n), 0))
	for i := 0; i < layerFiles && err == nil; i++ {
		size := scale * largestFile >> random.IntN(18)
		if err = archive.WriteHeader(&tar.Header{Name: fmt.Sprintf("%d/%d/%d", n, i/20, i), Mode: 0o644, Size: int64(size)}); err == nil {
			_, err = archive.Write(program[random.IntN(len(program)-size):][:size])
		}
	}
	if err := errors.Join(err, archive.Close(), packer.Close()); err != nil {
		return d, err
	}
	d.MediaType = types.OCILayer
	d.Digest, d.Size, err = v1.SHA256(io.NewSectionReader(f, 0, 1<<40))
	return d, err
}
