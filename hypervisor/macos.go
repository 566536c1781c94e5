package hypervisor

import "context"

// The files of a macOS bundle, the folder that Spec.Root names for a macOS
// guest. The back end clones them into Spec.Dir at the first start, and gives
// the clone an identity of its own. The bundle itself is never written.
const (
	// MacDisk is a raw disk. It cannot grow, so Scratch's size does not apply.
	MacDisk = "Disk.img"
	// MacAuxiliaryStorage holds boot data and NVRAM, and belongs with the disk.
	MacAuxiliaryStorage = "AuxiliaryStorage"
	// MacHardwareModel holds the bytes that were fixed when macOS was installed.
	MacHardwareModel = "HardwareModel"
)

// MaxMacs is how many macOS guests a Mac runs at once. An installation counts,
// and so do the guests of other apps. One more fails with Failure.Busy.
const MaxMacs = 2

// MacInstaller is a Backend that can run Apple's installer.
//
// To make a bundle of a guest that has been set up, power it off, call
// DiskCopier.CopyDisk on its Spec.Dir, and use the copy as Spec.Root.
type MacInstaller interface {
	// LatestRestoreImage asks Apple for the URL of the newest restore image that
	// this Mac can run.
	LatestRestoreImage(ctx context.Context) (string, error)
	// InspectRestoreImage reads an IPSW. It fails if this Mac cannot run it.
	InspectRestoreImage(ctx context.Context, ipsw string) (RestoreImage, error)
	// InstallMac installs macOS into a new bundle, which takes minutes. Once it
	// has returned, for whatever reason, nothing holds the bundle's files. After
	// a failure the caller deletes them. progress gets fractions from 0 to 1.
	InstallMac(ctx context.Context, install MacInstall, progress func(float64)) error
}

// RestoreImage describes an IPSW.
type RestoreImage struct {
	// Version is such as "15.1.0", and Build such as "24B83".
	Version     string `json:"version"`
	Build       string `json:"build"`
	MinCPUs     int    `json:"min_cpus"`
	MinMemoryMB int    `json:"min_memory_mb"`
}

// MacInstall describes an installation.
type MacInstall struct {
	// IPSW is the restore image. Its name must end in ".ipsw".
	IPSW string `json:"ipsw"`
	// Bundle is an empty folder.
	Bundle string `json:"bundle"`
	// DiskBytes is the size of the sparse disk, for good.
	DiskBytes int64 `json:"disk_bytes"`
	// CPUs and MemoryMB are raised to what the restore image needs.
	CPUs     int `json:"cpus"`
	MemoryMB int `json:"memory_mb"`
}
