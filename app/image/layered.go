package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/assets/recipes"
)

// keyFile gives layers that change no file, or the same files, a digest of their own.
const keyFile = "layers.key"

var layerFile = regexp.MustCompile(`^(layer-\d\d\.ext4|layers\.key)$`)

// LayerDisk is the path of the disk of the nth layer, counted from 0, in an image's folder.
func LayerDisk(dir string, n int) string {
	return filepath.Join(dir, fmt.Sprintf("layer-%02d.ext4", n))
}

// LayerDisks are the paths of the disks that lie over Root, the lowest first.
func (i *Image) LayerDisks() (paths []string) {
	for n := 0; i.Sizes[LayerDisk("", n)] > 0; n++ {
		paths = append(paths, LayerDisk(i.dir, n))
	}
	return paths
}

// LinkUnder puts the image's files into the folder of one that adds the layers which key stands for.
func (i *Image) LinkUnder(dir, key string) error {
	if err := i.LinkInto(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, keyFile)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, []byte(key+"\n"), 0o600)
}

// CheckNewName reports whether an image of the user's can have a name.
func CheckNewName(name string) error { return checkOwnName(name) }

// IsLayered reports whether name means a built-in image that is layers over another.
// Such an image has its name as its Recipe, and gives way to one of the user's.
func (s *Store) IsLayered(name string) bool {
	return slices.Contains(recipes.LayeredNames(), name) && s.Imported(name) == nil
}

// BuiltIn is Names, without those that the user has given to another image.
func (s *Store) BuiltIn() []string {
	return slices.DeleteFunc(Names(), func(name string) bool { return s.Imported(name) != nil })
}

// findLayered returns what was last built for a built-in name.
func (s *Store) findLayered(name string) (*Image, error) {
	images, err := s.List()
	if i := slices.IndexFunc(images, func(img *Image) bool { return img.Recipe == name }); i >= 0 {
		return images[i], nil
	}
	return nil, err
}

func (s *Store) ensureLayered(ctx context.Context, name string, progress func(client.Progress)) (*Image, error) {
	if s.BuildLayered == nil {
		return nil, fault.New(fault.Unsupported, "The image %s is built only by the daemon, for this computer's processor.", name)
	}
	return s.BuildLayered(ctx, name, progress)
}
