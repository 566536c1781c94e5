package process

import (
	"crypto/rand"
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const pipeSize = 64 << 10

var peekNamedPipe = kernel32.NewProc("PeekNamedPipe")

// newPipe returns the pipe for a command's standard input (0), output or error.
// The agent's end is overlapped, as only that kind has deadlines, and can be
// closed while it is being read. That takes a name.
func newPipe(stream int, _ bool) (reader, writer *os.File, err error) {
	name := windows.StringToUTF16Ptr(`\\.\pipe\belljar-` + rand.Text())
	var direction, access uint32 = windows.PIPE_ACCESS_INBOUND, windows.GENERIC_WRITE | windows.FILE_READ_ATTRIBUTES
	if stream == 0 {
		direction, access = windows.PIPE_ACCESS_OUTBOUND, windows.GENERIC_READ|windows.FILE_WRITE_ATTRIBUTES
	}
	ours, err := windows.CreateNamedPipe(name, direction|windows.FILE_FLAG_OVERLAPPED|windows.FILE_FLAG_FIRST_PIPE_INSTANCE,
		windows.PIPE_REJECT_REMOTE_CLIENTS, 1, pipeSize, pipeSize, 0, nil)
	if err != nil {
		return nil, nil, err
	}
	theirs, err := windows.CreateFile(name, access, 0, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return nil, nil, errors.Join(err, windows.CloseHandle(ours))
	}
	if stream == 0 {
		ours, theirs = theirs, ours
	}
	return os.NewFile(uintptr(ours), "pipe"), os.NewFile(uintptr(theirs), "pipe"), nil
}

// unread is the number of bytes waiting in a pipe.
func unread(f *os.File) int64 {
	var count uint32
	if raw, err := f.SyscallConn(); err == nil {
		_ = raw.Control(func(pipe uintptr) { _, _, _ = peekNamedPipe.Call(pipe, 0, 0, 0, uintptr(unsafe.Pointer(&count)), 0) })
	}
	return int64(count)
}
