package image

import (
	"runtime"

	"belljar/hypervisor"
)

// Supplied stands for a system that a runtime brings along, as Windows Sandbox
// does. It is named after that system, and has no files and no digest.
func Supplied(os hypervisor.OS) *Image {
	return &Image{Version: formatVersion, Name: string(os), OS: string(os), Arch: runtime.GOARCH, supplied: true}
}

// IsSupplied reports whether the image came from Supplied.
func (i *Image) IsSupplied() bool { return i.supplied }
