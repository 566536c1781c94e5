package machine

import (
	"path/filepath"
	"strings"

	"belljar/app/fault"
	"belljar/hypervisor"
)

// Disk is a raw ext4 image that never changes.
type Disk struct {
	Path string
	// Digest stands for its content. Saved memory is good only with the same.
	Digest string
}

func diskPaths(disks []Disk) (paths []string, err error) {
	if len(disks) > hypervisor.MaxExtraDisks {
		return nil, fault.New(fault.Invalid, "The sandbox's images need %d extra disks, and a machine has room for %d.", len(disks), hypervisor.MaxExtraDisks).
			WithHint("Use fewer sidecars or layers.")
	}
	for _, disk := range disks {
		path, err := filepath.Abs(disk.Path)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func diskDigests(disks []Disk) string {
	var digests []string
	for _, disk := range disks {
		digests = append(digests, disk.Digest)
	}
	return strings.Join(digests, " ")
}
