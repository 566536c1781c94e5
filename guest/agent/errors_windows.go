package agent

import (
	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

func init() {
	errorKinds = append(errorKinds, []errorKind{
		{windows.ERROR_DISK_FULL, wire.DiskFull},
		{windows.ERROR_HANDLE_DISK_FULL, wire.DiskFull},
		{windows.ERROR_WRITE_PROTECT, wire.Denied},
		{windows.ERROR_SHARING_VIOLATION, wire.Denied},
		{windows.ERROR_LOCK_VIOLATION, wire.Denied},
		{windows.ERROR_ELEVATION_REQUIRED, wire.Denied},
		{windows.ERROR_NOT_ENOUGH_MEMORY, wire.Exhausted},
		{windows.ERROR_COMMITMENT_LIMIT, wire.Exhausted},
		{windows.ERROR_INVALID_NAME, wire.Invalid},
		{windows.ERROR_DIRECTORY, wire.Invalid},
		{windows.ERROR_FILENAME_EXCED_RANGE, wire.Invalid},
		{windows.ERROR_BAD_EXE_FORMAT, wire.Invalid},
	}...)
}
