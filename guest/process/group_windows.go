package process

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Group names a job object, which holds a process and all that it starts, or the
// set of those whose names begin with it.
type Group string

const (
	jobs Group = "jobs"
	// agentJobs holds the jobs that are not the owner's.
	agentJobs = jobs + "/agents"

	maxJobTasks = 1024
	// killedCode is what a Linux guest reports for a command that was killed.
	killedCode = 137
)

// Windows documents no way to halt a whole process. Its own tools use these.
var (
	ntdll          = windows.NewLazySystemDLL("ntdll.dll")
	suspendProcess = ntdll.NewProc("NtSuspendProcess")
	resumeProcess  = ntdll.NewProc("NtResumeProcess")
)

var groups = struct {
	sync.Mutex
	objects map[Group]windows.Handle
	// suspended has a handle for each frozen process, which keeps its PID its own.
	suspended map[uint32]windows.Handle
}{objects: map[Group]windows.Handle{}, suspended: map[uint32]windows.Handle{}}

func (g Group) createJob() error {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	limits := &windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{
		// A crash must end a command, and not leave it waiting on a dialog.
		LimitFlags:         windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_ACTIVE_PROCESS | windows.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
		ActiveProcessLimit: maxJobTasks,
	}}
	if done, _, err := setJobInformation.Call(uintptr(object), windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), unsafe.Sizeof(*limits)); uint32(done) == 0 {
		return errors.Join(err, windows.CloseHandle(object))
	}
	groups.Lock()
	defer groups.Unlock()
	groups.objects[g] = object
	return nil
}

// Package windows has these too, but takes their buffers as numbers, which a
// growing stack would leave behind.
var (
	kernel32            = windows.NewLazySystemDLL("kernel32.dll")
	setJobInformation   = kernel32.NewProc("SetInformationJobObject")
	queryJobInformation = kernel32.NewProc("QueryInformationJobObject")
)

func query[T any](object windows.Handle, class uintptr) (*T, error) {
	info := new(T)
	if done, _, err := queryJobInformation.Call(uintptr(object), class, uintptr(unsafe.Pointer(info)), unsafe.Sizeof(*info), 0); uint32(done) == 0 {
		return new(T), err
	}
	return info, nil
}

// accounting is JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
type accounting struct {
	_                    [4]int64
	_, _                 uint32
	active, endedByLimit uint32
}

// processList is JOBOBJECT_BASIC_PROCESS_ID_LIST.
type processList struct {
	_, count uint32
	pids     [2 * maxJobTasks]uintptr
}

// count needs the lock. A group that is gone counts nothing.
func (g Group) count() accounting {
	object, ok := groups.objects[g]
	if !ok {
		return accounting{}
	}
	info, _ := query[accounting](object, windows.JobObjectBasicAccountingInformation)
	return *info
}

func (g Group) populated() bool {
	groups.Lock()
	defer groups.Unlock()
	return g.count().active > 0
}

// hitTaskLimit reports whether the group was ever refused a process.
func (g Group) hitTaskLimit() bool {
	groups.Lock()
	defer groups.Unlock()
	return g.count().endedByLimit > 0
}

// remove reports whether the group was empty, and is gone.
func (g Group) remove() bool {
	groups.Lock()
	defer groups.Unlock()
	if g.count().active > 0 {
		return false
	}
	if object, ok := groups.objects[g]; ok {
		_ = windows.CloseHandle(object)
		delete(groups.objects, g)
	}
	return true
}

// Kill ends every process in the group.
func (g Group) Kill() {
	groups.Lock()
	defer groups.Unlock()
	if object, ok := groups.objects[g]; ok {
		_ = windows.TerminateJobObject(object, killedCode)
	}
}

// Start starts cmd inside the group.
func (g Group) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr.CreationFlags |= windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW
	err := cmd.Start()
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return fmt.Errorf("Cannot run %s: %w", cmd.Path, errno)
	}
	if err != nil {
		return err
	}
	handleErr := cmd.Process.WithHandle(func(process uintptr) { err = g.adopt(windows.Handle(process)) })
	if err = errors.Join(handleErr, err); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	return err
}

// adopt lets a process that was created suspended run, once it is in the group, so
// that it starts nothing outside it.
func (g Group) adopt(process windows.Handle) error {
	groups.Lock()
	defer groups.Unlock()
	if err := windows.AssignProcessToJobObject(groups.objects[g], process); err != nil {
		return err
	}
	return ntCall(resumeProcess, process)
}

func ntCall(proc *windows.LazyProc, process windows.Handle) error {
	if status, _, _ := proc.Call(uintptr(process)); uint32(status) != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// freeze suspends all below the group, until a round finds no process that is new.
// After a failure nothing is left suspended.
func (g Group) freeze(frozen bool) (err error) {
	groups.Lock()
	defer groups.Unlock()
	for before := -1; frozen && err == nil && len(groups.suspended) > before; {
		before = len(groups.suspended)
		for name, object := range groups.objects {
			if strings.HasPrefix(string(name), string(g)+"/") {
				err = errors.Join(err, suspendAll(object))
			}
		}
	}
	if frozen && err == nil {
		return nil
	}
	for _, process := range groups.suspended {
		_, _ = ntCall(resumeProcess, process), windows.CloseHandle(process) // It may have been killed.
	}
	clear(groups.suspended)
	return err
}

func suspendAll(object windows.Handle) error {
	list, err := query[processList](object, windows.JobObjectBasicProcessIdList)
	for _, pid := range list.pids[:list.count] {
		if _, done := groups.suspended[uint32(pid)]; done {
			continue
		}
		process, failure := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
		if failure == nil {
			groups.suspended[uint32(pid)] = process
			failure = ntCall(suspendProcess, process)
		}
		ended := errors.Is(failure, windows.ERROR_INVALID_PARAMETER) || errors.Is(failure, windows.STATUS_PROCESS_IS_TERMINATING)
		if failure != nil && !ended {
			return fmt.Errorf("Cannot freeze process %d: %w", pid, failure)
		}
	}
	return err
}

// awaitFrozen has nothing to wait for: a suspended thread runs no more of its own code.
func (Group) awaitFrozen(context.Context) {}
