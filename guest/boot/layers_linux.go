package boot

import "golang.org/x/sys/unix"

// MountLayers mounts the disks of an image's layers beside its root disk, which is
// mounted at root. It returns the value of an overlay's lowerdir.
func (p Platform) MountLayers(root string, layers []string) (string, error) {
	lower := root
	for _, name := range layers {
		device, err := p.Disk(name)
		if err != nil {
			return "", err
		}
		dir := root + "-" + name
		if err := mountAll([]mount{{device, dir, "ext4", unix.MS_RDONLY | noPrivilege, ""}}); err != nil {
			return "", err
		}
		lower = dir + ":" + lower
	}
	return lower, nil
}
