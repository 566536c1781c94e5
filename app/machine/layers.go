package machine

import (
	"slices"

	"belljar/guest/wire"
)

// disks returns Extra and then the image's layers, with the guest's names for those.
func (c Config) disks() (all []Disk, layers []string) {
	all = slices.Clone(c.Extra)
	for _, path := range c.Image.LayerDisks() {
		layers = append(layers, wire.ExtraDisk(len(all)))
		all = append(all, Disk{Path: path})
	}
	return all, layers
}
