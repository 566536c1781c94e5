package disk

import (
	"os"

	"golang.org/x/sys/windows"
)

// makeSparse keeps NTFS from setting the whole size of a file aside.
func makeSparse(f *os.File) error {
	var returned uint32
	err := windows.DeviceIoControl(windows.Handle(f.Fd()), windows.FSCTL_SET_SPARSE, nil, 0, nil, 0, &returned, nil)
	return os.NewSyscallError("making a disk sparse", err)
}

// nextData takes all that is left for data. Holes read as zeros at little cost.
func nextData(_ *os.File, at, size int64) (start, end int64, err error) { return at, size, nil }
