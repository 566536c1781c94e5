package recipes

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"
)

// DpkgOptions keep manuals and translations out of an image.
var DpkgOptions = []string{
	"force-unsafe-io",
	"path-exclude=/usr/share/doc/*", "path-include=/usr/share/doc/*/copyright",
	"path-exclude=/usr/share/locale/*", "path-exclude=/usr/share/info/*",
	"path-exclude=/usr/share/man/*", "path-include=/usr/share/man/man[0-9]",
}

// ScriptName is the path below the root that Archive gives to a script.
func ScriptName(i int) string { return fmt.Sprintf("setup-%d.sh", i) }

// Archive packs the recipe's files and scripts with tar.
func (r *Recipe) Archive() ([]byte, error) {
	files := map[string][]byte{}
	maps.Copy(files, r.Files)
	for i, script := range r.Scripts {
		files[ScriptName(i)] = script
	}
	return Pack("", files)
}

// Pack makes a tar archive of files, with prefix before each name. Those that start with "#!" are executable.
func Pack(prefix string, files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		h := &tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name])), ModTime: time.Now().Truncate(time.Second)}
		if bytes.HasPrefix(files[name], []byte("#!")) {
			h.Mode = 0o755
		}
		if err := archive.WriteHeader(h); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}
