package wsb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/hypervisor/winhost"
)

// New returns the back end for this computer.
func New() *Backend { return NewOn(windowsHost{}) }

type windowsHost struct{}

func (windowsHost) Facts() winhost.Facts { return winhost.Read() }

// Installation looks in fixed folders, never on the PATH or in the current one.
func (windowsHost) Installation() Installation {
	// Lstat, since wsb.exe is an app's alias, which cannot be followed.
	find := func(folder *windows.KNOWNFOLDERID, name string) string {
		dir, err := windows.KnownFolderPath(folder, 0)
		if _, missing := os.Lstat(filepath.Join(dir, name)); err != nil || missing != nil {
			return ""
		}
		return filepath.Join(dir, name)
	}
	return Installation{
		CLI:     find(windows.FOLDERID_LocalAppData, `Microsoft\WindowsApps\`+CLI),
		Classic: find(windows.FOLDERID_System, Classic),
	}
}

func withoutConsole() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

func (windowsHost) Run(ctx context.Context, program string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	// A server that the program starts may keep its pipes open.
	cmd.SysProcAttr, cmd.WaitDelay = withoutConsole(), time.Second
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("exit code 0x%08X: %.500s%.500s", uint32(exit.ExitCode()), exit.Stderr, output)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return output, err
}

func (windowsHost) Start(program string, args ...string) (Process, <-chan error, error) {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = withoutConsole()
	if err := cmd.Start(); err != nil {
		return Process{}, nil, err
	}
	// The PID is not given out again before Wait.
	p := Process{PID: uint32(cmd.Process.Pid), Name: filepath.Base(program)}
	err := withProcess(p.PID, 0, func(_ windows.Handle, created int64) error {
		p.Created = created
		return nil
	})
	if err != nil {
		_ = cmd.Process.Kill()
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	return p, ended, err
}

func (windowsHost) Processes() ([]Process, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	var list []Process
	names := append([]string{CLI, Classic}, Viewers...)
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err = windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		p := Process{PID: entry.ProcessID, Parent: entry.ParentProcessID, Name: windows.UTF16ToString(entry.ExeFile[:])}
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.Name) }) {
			continue
		}
		// Another user's cannot be opened. With no time, it is never taken for ours.
		_ = withProcess(p.PID, 0, func(_ windows.Handle, created int64) error {
			p.Created = created
			return nil
		})
		list = append(list, p)
	}
	if !errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return nil, err
	}
	return list, nil
}

func (windowsHost) End(p Process) error {
	return withProcess(p.PID, windows.PROCESS_TERMINATE, func(handle windows.Handle, created int64) error {
		if created != p.Created {
			return nil
		}
		return windows.TerminateProcess(handle, 1)
	})
}

func withProcess(pid, access uint32, use func(handle windows.Handle, created int64) error) error {
	handle, err := windows.OpenProcess(access|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return err
	}
	return use(handle, created.Nanoseconds())
}
