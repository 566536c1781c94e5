package client

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// detached puts a process beyond the reach of this console's Ctrl-C and closing.
// It gets a hidden console of its own, so that its children open no window.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: detachedFlags(ownJobLimits())}
}

// detachedFlags also leave a job, which may end all in it when it closes. If the
// job does not allow that, asking would fail the start.
func detachedFlags(jobLimits uint32) uint32 {
	flags := uint32(windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW)
	if jobLimits&windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0 {
		flags |= windows.CREATE_BREAKAWAY_FROM_JOB
	}
	return flags
}

// Package windows has this too, but takes its buffer as a number, which a
// growing stack would leave behind.
var queryJobInformation = windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject")

// ownJobLimits returns the limit flags of this process's job, or none outside a job.
func ownJobLimits() uint32 {
	const ownJob = 0
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	if done, _, _ := queryJobInformation.Call(ownJob, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits), 0); uint32(done) == 0 {
		return 0
	}
	return limits.BasicLimitInformation.LimitFlags
}

func processExists(pid int) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return false
	}
	defer func() { _ = windows.CloseHandle(process) }()
	state, err := windows.WaitForSingleObject(process, 0)
	return err == nil && state == uint32(windows.WAIT_TIMEOUT)
}
