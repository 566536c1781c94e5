package wsb

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// occupied is the space that a file takes with all its streams, which a listing
// leaves out. The path is taken as it is, even if its name is that of a device.
func occupied(path string) (total int64, err error) {
	if !strings.HasPrefix(path, `\\`) {
		path = `\\?\` + path
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	file, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = windows.CloseHandle(file) }()
	room := make([]uint64, 512) // The entries must be aligned.
	list := unsafe.Slice((*byte)(unsafe.Pointer(&room[0])), 8*len(room))
	switch err := windows.GetFileInformationByHandleEx(file, windows.FileStreamInfo, &list[0], uint32(len(list))); {
	case errors.Is(err, windows.ERROR_HANDLE_EOF): // It has no stream at all.
		return 0, nil
	case errors.Is(err, windows.ERROR_MORE_DATA):
		return math.MaxInt64, nil
	case err != nil:
		return 0, err
	}
	// FILE_STREAM_INFO: the offset of the next, the name's length, the size, the space taken.
	for {
		total += int64(min(max(binary.LittleEndian.Uint64(list[8:]), binary.LittleEndian.Uint64(list[16:])), 1<<50))
		next := binary.LittleEndian.Uint32(list)
		if next == 0 {
			return total, nil
		}
		list = list[next:]
	}
}
