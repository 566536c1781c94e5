package image

import (
	"fmt"
	"path/filepath"
)

// layerFile names the disk of an image's nth layer, counted from 0.
func layerFile(n int) string { return fmt.Sprintf("layer-%02d.ext4", n) }

// LayerDisks are the paths of the disks that lie over Root, the lowest first.
func (i *Image) LayerDisks() (paths []string) {
	for n := 0; i.Sizes[layerFile(n)] > 0; n++ {
		paths = append(paths, filepath.Join(i.dir, layerFile(n)))
	}
	return paths
}
