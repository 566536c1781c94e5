package winhost

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Tie puts a child process in a job, so that Windows ends it when this process
// ends or calls release.
func Tie(pid int) (release func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	release = func() { _ = windows.CloseHandle(job) }
	if err := errors.Join(limit(job), assign(job, pid)); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// Package windows has this too, but takes its buffer as a number, which a
// growing stack would leave behind.
var setJobInformation = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject")

func limit(job windows.Handle) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	// A crash must end the process, not leave it behind a dialog.
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
	if done, _, err := setJobInformation.Call(uintptr(job), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); uint32(done) == 0 {
		return err
	}
	return nil
}

func assign(job windows.Handle, pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	return windows.AssignProcessToJobObject(job, process)
}
