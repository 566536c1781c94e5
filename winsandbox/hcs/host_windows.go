package hcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"unsafe"

	"github.com/Microsoft/go-winio"
	"github.com/Microsoft/go-winio/vhd"
	"golang.org/x/sys/windows"

	"belljar/hypervisor/winhost"
)

// Windows is the Host that this program runs on.
type Windows struct{ service }

// blockMiB is the least that a disk can grow by, which suits ext4.
const blockMiB = 1

var resizeVirtualDisk = windows.NewLazySystemDLL("virtdisk.dll").NewProc("ResizeVirtualDisk")

// CreateDisk implements Host.
func (Windows) CreateDisk(path string, bytes int64) error {
	return withCode(vhd.CreateVhdx(path, uint32((bytes+1<<30-1)>>30), blockMiB))
}

// CreateChildDisk implements Host.
func (Windows) CreateChildDisk(path, parent string) error {
	return withCode(vhd.CreateDiffVhd(path, parent, blockMiB))
}

// GrowDisk implements Host.
func (Windows) GrowDisk(path string, bytes int64) error {
	handle, err := vhd.OpenVirtualDisk(path, vhd.VirtualDiskAccessNone, vhd.OpenVirtualDiskFlagNone)
	if err != nil {
		return withCode(err)
	}
	defer func() { _ = syscall.CloseHandle(handle) }()
	parameters := struct {
		version uint32
		newSize uint64
	}{1, uint64(bytes)}
	if status, _, _ := resizeVirtualDisk.Call(uintptr(handle), 0, uintptr(unsafe.Pointer(&parameters)), 0); uint32(status) != 0 {
		return withCode(syscall.Errno(uint32(status)))
	}
	return nil
}

// withCode adds the HRESULT of a Win32 error.
func withCode(err error) error {
	errno, ok := errors.AsType[syscall.Errno](err)
	if !ok {
		return err
	}
	if errno <= 0xFFFF {
		errno |= 0x80070000
	}
	return fmt.Errorf("%w: %w", err, HRESULT(errno))
}

// DialPipe implements Host.
func (Windows) DialPipe(ctx context.Context, name string) (io.ReadCloser, error) {
	return winio.DialPipeContext(ctx, name)
}

// User implements Host.
func (Windows) User() (string, error) {
	sid, err := winhost.User()
	if err != nil {
		return "", err
	}
	return sid.String(), nil
}

// HypervisorRuns implements Host.
func (Windows) HypervisorRuns() bool { return winhost.HypervisorRuns() }

// Facts implements Host.
func (Windows) Facts() winhost.Facts { return winhost.Read() }
