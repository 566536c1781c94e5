package folders

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

func (s *service) space(context.Context, struct{}) (wire.Space, error) {
	var free uint64
	err := windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr(s.Home), &free, nil, nil)
	const record = 1024 // what NTFS takes for a file
	return wire.Space{Bytes: int64(free), Files: int64(free / record)}, err
}

// open follows no link, and keeps no program from writing, renaming or deleting the file.
func open(name string, access uint32) (*os.File, error) {
	wide, err := windows.UTF16PtrFromString(`\\?\` + filepath.Clean(name))
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(wide, access, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(handle), name), nil
}

// describe also returns when the file last changed in any way, which a program
// does not set as it may the time of writing.
func describe(f *os.File, rel string) (wire.Entry, time.Time, error) {
	var info windows.ByHandleFileInformation
	var times struct { // FILE_BASIC_INFO
		_                [2]int64
		written, changed int64
		_                [2]uint32
	}
	handle := windows.Handle(f.Fd())
	err := errors.Join(windows.GetFileInformationByHandle(handle, &info),
		windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times))))
	e := wire.Entry{Kind: wire.EntryFile, Path: rel, Size: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow)}
	e.Stamp = stampFrom(e.Size, times.written, times.changed, int64(info.FileIndexHigh)<<32|int64(info.FileIndexLow), int64(info.FileAttributes))
	switch {
	case info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0:
		e.Kind = wire.EntryLink
	case info.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0:
		e.Kind = wire.EntryDir
	}
	changed := windows.Filetime{LowDateTime: uint32(times.changed), HighDateTime: uint32(times.changed >> 32)}
	return e, time.Unix(0, changed.Nanoseconds()), err
}

func look(name, rel string) wire.Entry {
	f, err := open(name, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return failure(rel, err)
	}
	defer f.Close()
	e, _, err := describe(f, rel)
	if err != nil {
		return failure(rel, err)
	}
	return e
}

// failure is the entry of a path that could not be looked at.
func failure(path string, err error) wire.Entry {
	if errors.Is(err, fs.ErrNotExist) {
		return wire.Entry{Kind: wire.EntryGone, Path: path}
	}
	return wire.Entry{Kind: wire.EntryUnreadable, Path: path}
}
