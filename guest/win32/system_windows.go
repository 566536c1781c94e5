package win32

import (
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var setSystemTime = kernel32.NewProc("SetSystemTime")

// enable turns on a privilege that the user holds. One that is not held shows in
// the call that needs it.
func enable(privilege string) error {
	var token windows.Token
	if err := windows.OpenProcessToken(windows.CurrentProcess(), windows.TOKEN_ADJUST_PRIVILEGES, &token); err != nil {
		return err
	}
	defer token.Close()
	wanted := windows.Tokenprivileges{PrivilegeCount: 1, Privileges: [1]windows.LUIDAndAttributes{{Attributes: windows.SE_PRIVILEGE_ENABLED}}}
	if err := windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr(privilege), &wanted.Privileges[0].Luid); err != nil {
		return err
	}
	return windows.AdjustTokenPrivileges(token, false, &wanted, 0, nil, nil)
}

// SetClock leaves a clock that is nearly right to Windows, which follows the host's.
func SetClock(now time.Time) error {
	if time.Until(now).Abs() < 1500*time.Millisecond {
		return nil
	}
	if err := enable("SeSystemtimePrivilege"); err != nil {
		return err
	}
	now = now.UTC()
	clock := &windows.Systemtime{
		Year: uint16(now.Year()), Month: uint16(now.Month()), Day: uint16(now.Day()),
		Hour: uint16(now.Hour()), Minute: uint16(now.Minute()), Second: uint16(now.Second()), Milliseconds: uint16(now.Nanosecond() / 1e6),
	}
	if done, _, err := setSystemTime.Call(uintptr(unsafe.Pointer(clock))); !yes(done) {
		return err
	}
	return nil
}

// Flush puts on disk all that was written to a path's volume. If it is refused,
// Windows does that by itself within seconds.
func Flush(path string) {
	if volume, err := os.OpenFile(`\\.\`+filepath.VolumeName(path), os.O_WRONLY, 0); err == nil {
		_, _ = volume.Sync(), volume.Close()
	}
}

// PowerOff shuts Windows down, and lets no app stop that.
func PowerOff() error {
	if err := enable("SeShutdownPrivilege"); err != nil {
		return err
	}
	return windows.ExitWindowsEx(windows.EWX_POWEROFF|windows.EWX_FORCE, windows.SHTDN_REASON_FLAG_PLANNED)
}
