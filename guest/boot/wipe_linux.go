package boot

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where seccomp has a call's number, and the low half of its third argument.
const (
	callAt  = 0
	thirdAt = 32
)

// refuseWipeOnFork keeps the copies of a machine from sharing their programs' random
// numbers. A library that can have memory wiped at a fork, as Chromium's BoringSSL does,
// takes that for the only way to be copied, and runs on from its own state. Without
// it, it mixes in the system's randomness at every call. The filter passes to all that
// this thread starts.
func refuseWipeOnFork() error {
	const load, ifEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: load, K: callAt},
		{Code: ifEqual, K: unix.SYS_MADVISE, Jf: 3},
		{Code: load, K: thirdAt},
		{Code: ifEqual, K: unix.MADV_WIPEONFORK, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
