// Package recipes holds what the built-in guest images are made of. Each part
// is a folder with packages.txt, and may have files/, which is copied over the
// root, and setup.sh, which then runs inside it.
package recipes

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// Suite is the Debian release that every recipe starts from.
const Suite = "trixie"

// ModulesFile is among a recipe's Files. Each line names a group, then the
// kernel modules that it needs before there is a root disk.
const ModulesFile = "etc/belljar/modules.txt"

//go:embed all:desktop all:bench
var content embed.FS

var parts = map[string][]string{
	"linux": {"desktop"},
	"bench": {"desktop", "bench"},
}

// Recipe is all that goes into one image.
type Recipe struct {
	Packages []string
	// Files maps paths below the root to their content.
	Files map[string][]byte
	// Scripts run in order.
	Scripts [][]byte
	// OnlyUnpacked runs none of the image's own programs, so any computer can build
	// it for any processor. Scripts then run outside the image, in its root folder.
	OnlyUnpacked bool
}

// Names lists the built-in recipes.
func Names() []string { return slices.Sorted(maps.Keys(parts)) }

// Load returns the recipe with the given name.
func Load(name string) (*Recipe, error) {
	if parts[name] == nil {
		return nil, fmt.Errorf("recipe %q: %w", name, fs.ErrNotExist)
	}
	r := &Recipe{Files: map[string][]byte{}}
	for _, part := range parts[name] {
		err := fs.WalkDir(content, part, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := content.ReadFile(path)
			r.add(strings.TrimPrefix(path, part+"/"), data)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Recipe) add(path string, data []byte) {
	switch path {
	case "packages.txt":
		for line := range strings.Lines(string(data)) {
			line, _, _ = strings.Cut(line, "#")
			r.Packages = append(r.Packages, strings.Fields(line)...)
		}
	case "setup.sh":
		r.Scripts = append(r.Scripts, data)
	default:
		r.Files[strings.TrimPrefix(path, "files/")] = data
	}
}

// Hash changes whenever the recipe does.
func (r *Recipe) Hash() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", Suite, r.Packages, r.Files, r.Scripts))
	return hex.EncodeToString(sum[:8])
}
