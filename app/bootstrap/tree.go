package bootstrap

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing/fstest"

	"belljar/app/flatten"
	"belljar/app/image"
	"belljar/app/settings"
)

// maxAptBytes caps apt's settings and keys together.
const maxAptBytes = 32 << 20

func spool(file string, write func(io.Writer) error) error {
	f, err := os.Create(file)
	if err != nil {
		return image.StoreFault(err)
	}
	return image.StoreFault(errors.Join(write(f), f.Close()))
}

func fileLayer(file string) flatten.Layer {
	return func() (io.ReadCloser, error) { return os.Open(file) }
}

// join hands use the layers as one tree, checked as a registry's would be.
func join(ctx context.Context, config *settings.Config, use func(io.Reader) error, layers ...flatten.Layer) error {
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(flatten.Write(ctx, w, layers, config)) }()
	return use(r)
}

// readApt takes apt's settings and keys out of a flattened tree. It follows one link to a file.
func readApt(tree string) (fs.FS, error) {
	f, err := os.Open(tree)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	root, links, left := fstest.MapFS{}, map[string]string{}, int64(maxAptBytes)
	for entries := tar.NewReader(f); ; {
		h, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(h.Name, "etc/apt/") && !strings.HasPrefix(h.Name, "usr/share/keyrings/") {
			continue
		}
		if left -= h.Size + int64(len(h.Name)); left < 0 {
			return nil, unfit("its settings for apt are too large")
		}
		switch {
		case h.Typeflag == tar.TypeReg:
			root[h.Name] = &fstest.MapFile{}
			if root[h.Name].Data, err = io.ReadAll(entries); err != nil {
				return nil, err
			}
		case h.Typeflag == tar.TypeLink || path.IsAbs(h.Linkname):
			links[h.Name] = strings.TrimPrefix(h.Linkname, "/")
		case h.Typeflag == tar.TypeSymlink:
			links[h.Name] = path.Join(path.Dir(h.Name), h.Linkname)
		}
	}
	for name, target := range links {
		if _, isLink := links[target]; !isLink && root[target] != nil {
			root[name] = root[target]
		}
	}
	return root, nil
}
