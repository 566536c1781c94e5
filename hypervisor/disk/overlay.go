package disk

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/lima-vm/go-qcow2reader/image/qcow2"
)

// An overlay is a qcow2 file that holds what was written over a raw base. It
// does not name the base, so that it can move, and whoever opens it says what
// lies below. Its first four clusters are the header, the table of reference
// counts, the first block of those, and the table of the disk's parts.
const (
	clusterBits = 16
	cluster     = 1 << clusterBits
	sizeAt      = 24
	// The table of parts fills its cluster from the start, so that growing the
	// disk changes nothing but the size in the header.
	parts      = cluster / 8
	maxOverlay = parts * parts * cluster
)

// CreateOverlay makes an overlay on which nothing is written yet.
func CreateOverlay(path string, bytes int64) error {
	if bytes > maxOverlay {
		return fmt.Errorf("an overlay cannot have %d bytes", bytes)
	}
	header, err := binary.Append(nil, binary.BigEndian, qcow2.HeaderFieldsV2{
		Magic: [4]byte([]byte(qcow2.Magic)), Version: 3, ClusterBits: clusterBits, Size: uint64(bytes),
		L1Size: parts, L1TableOffset: 3 * cluster, RefcountTableOffset: cluster, RefcountTableClusters: 1,
	})
	if err == nil {
		header, err = binary.Append(header, binary.BigEndian, qcow2.HeaderFieldsV3{RefcountOrder: 4, HeaderLength: 104})
	}
	if err != nil {
		return err
	}
	file := make([]byte, 4*cluster)
	copy(file, header)
	binary.BigEndian.PutUint64(file[cluster:], 2*cluster)
	copy(file[2*cluster:], []byte{0, 1, 0, 1, 0, 1, 0, 1})
	return os.WriteFile(path, file, 0o600)
}

// GrowOverlay gives an overlay that is not in use at least the given size.
func GrowOverlay(path string, bytes int64) (err error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size := make([]byte, 8)
	if _, err := f.ReadAt(size, sizeAt); err != nil || int64(binary.BigEndian.Uint64(size)) >= bytes {
		return err
	}
	if bytes > maxOverlay {
		return fmt.Errorf("an overlay cannot have %d bytes", bytes)
	}
	_, err = f.WriteAt(binary.BigEndian.AppendUint64(nil, uint64(bytes)), sizeAt)
	return err
}

// ApplyOverlay writes an overlay's changes into a copy of its base, and flushes that.
func ApplyOverlay(ctx context.Context, path, base string) (err error) {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = in.Close() }()
	overlay, err := qcow2.Open(in, nil)
	if err != nil {
		return err
	}
	out, err := os.OpenFile(base, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	if err := out.Truncate(overlay.Size()); err != nil {
		return err
	}
	for at := int64(0); at < overlay.Size(); {
		extent, err := overlay.Extent(at, overlay.Size()-at)
		if err == nil && extent.Allocated {
			err = overwrite(ctx, out, overlay, at, at+extent.Length)
		}
		if err != nil {
			return err
		}
		at += extent.Length
	}
	return out.Sync()
}
