package boot

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"belljar/guest/wire"
)

// listenerFD is where the agent finds the listener that process 1 made.
const listenerFD = 3

// lun is 0 for the root disk and 1 for the scratch disk. The extra ones follow.
func lun(role string) int {
	var index int
	if _, err := fmt.Sscanf(role, wire.ExtraDiskFormat, &index); err == nil {
		return 2 + index
	}
	return map[string]int{"root": 0, "scratch": 1}[role]
}

// findSCSIDisk goes by LUN, as the kernel names disks in any order.
func findSCSIDisk(role string) (string, error) {
	pattern := fmt.Sprintf("/sys/bus/scsi/devices/*:0:0:%d/block/*", lun(role))
	for deadline := time.Now().Add(deviceTimeout); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		found, _ := filepath.Glob(pattern)
		if len(found) == 0 {
			continue
		}
		// A disk is listed a moment before it can be opened.
		if device, err := os.Open("/dev/" + filepath.Base(found[0])); err == nil {
			return device.Name(), device.Close()
		}
	}
	return "", fmt.Errorf("no %s disk appeared", role)
}

// listenVsock makes the guest's only vsock socket. Any user could otherwise
// call the programs on the host that listen for every virtual machine.
func listenVsock() (*os.File, error) {
	fd, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrVM{CID: unix.VMADDR_CID_ANY, Port: wire.SocketPort})
	}
	if err == nil {
		err = unix.Listen(fd, 4)
	}
	if err == nil {
		err = forbidVsock()
	}
	if err != nil {
		return nil, fmt.Errorf("listening for the host: %w", err)
	}
	return os.NewFile(uintptr(fd), "listener"), nil
}

func acceptVsock() (io.ReadWriteCloser, error) {
	for {
		fd, _, err := unix.Accept4(listenerFD, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err == nil {
			return os.NewFile(uintptr(fd), "host"), nil
		}
		if err != unix.EINTR && err != unix.ECONNABORTED {
			return nil, err
		}
	}
}

// forbidVsock binds this thread and all that it starts. The calls of 32-bit
// programs have other numbers, so they are all refused.
func forbidVsock() error {
	const (
		load    = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		answer  = unix.BPF_RET | unix.BPF_K
		// Offsets in seccomp_data.
		numberAt, archAt, firstArgumentAt = 0, 4, 16
		x32Bit                            = 0x40000000
	)
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	filter := []unix.SockFilter{
		{Code: load, K: archAt},
		{Code: ifEqual, K: native, Jf: 5},
		{Code: load, K: numberAt},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: ^uint32(x32Bit)},
		{Code: ifEqual, K: unix.SYS_SOCKET, Jf: 3},
		{Code: load, K: firstArgumentAt},
		{Code: ifEqual, K: unix.AF_VSOCK, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
