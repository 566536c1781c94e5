package process

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"
	"unsafe"

	"golang.org/x/sys/windows"

	"belljar/guest/wire"
)

var updateAttribute = kernel32.NewProc("UpdateProcThreadAttribute")

// console is a pseudo console, with the agent's ends of its pipes.
type console struct {
	input, output *os.File

	mu     sync.Mutex
	handle windows.Handle // 0 once it is closed
}

const endOfInput = "exit\r"

// terminalShell follows ComSpec, which the sandbox's variables may set.
func terminalShell() wire.Exec {
	return wire.Exec{Argv: []string{cmp.Or(os.Getenv("ComSpec"), shell)}}
}

func startOnConsole(f *freezer, group Group, cmd *exec.Cmd, size wire.Size) (*console, error) {
	con, err := openConsole(size)
	if err != nil {
		return nil, err
	}
	if err := f.start(func() error { return con.start(group, cmd) }); err != nil {
		closeAll(con.input, con.output)
		con.hangUp()
		return nil, err
	}
	return con, nil
}

func coord(size wire.Size) windows.Coord {
	return windows.Coord{X: int16(cmp.Or(size.Cols, 80)), Y: int16(cmp.Or(size.Rows, 24))}
}

func openConsole(size wire.Size) (*console, error) {
	theirInput, input, inputErr := newPipe(0, false)
	output, theirOutput, outputErr := newPipe(1, false)
	defer closeAll(theirInput, theirOutput) // The console has copies.
	con, err := &console{input: input, output: output}, errors.Join(inputErr, outputErr)
	if err == nil {
		err = windows.CreatePseudoConsole(coord(size), windows.Handle(theirInput.Fd()), windows.Handle(theirOutput.Fd()), 0, &con.handle)
	}
	if err != nil {
		closeAll(input, output)
		return nil, err
	}
	return con, nil
}

// start does what cmd.Start would, which cannot give a process a pseudo console.
func (con *console) start(group Group, cmd *exec.Cmd) error {
	attributes, err := windows.NewProcThreadAttributeList(1)
	if err != nil {
		return err
	}
	defer attributes.Delete()
	// The value is the handle itself, and not its address.
	if done, _, err := updateAttribute.Call(uintptr(unsafe.Pointer(attributes.List())), 0, windows.PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE,
		uintptr(con.handle), unsafe.Sizeof(con.handle), 0, 0); uint32(done) == 0 {
		return err
	}
	// With standard handles that are all null, it takes the console's and not the agent's.
	startup := windows.StartupInfoEx{StartupInfo: windows.StartupInfo{Flags: windows.STARTF_USESTDHANDLES}, ProcThreadAttributeList: attributes.List()}
	startup.Cb = uint32(unsafe.Sizeof(startup))
	slices.SortFunc(cmd.Env, func(a, b string) int { return strings.Compare(strings.ToUpper(a), strings.ToUpper(b)) })
	env := utf16.Encode([]rune(strings.Join(cmd.Env, "\x00") + "\x00\x00"))
	var created windows.ProcessInformation
	err = windows.CreateProcess(windows.StringToUTF16Ptr(cmd.Path), windows.StringToUTF16Ptr(windows.ComposeCommandLine(cmd.Args)), nil, nil, false,
		windows.CREATE_SUSPENDED|windows.CREATE_UNICODE_ENVIRONMENT|windows.EXTENDED_STARTUPINFO_PRESENT,
		&env[0], windows.StringToUTF16Ptr(cmd.Dir), &startup.StartupInfo, &created)
	if err != nil {
		return err
	}
	defer func() { _, _ = windows.CloseHandle(created.Thread), windows.CloseHandle(created.Process) }()
	if cmd.Process, err = os.FindProcess(int(created.ProcessId)); err == nil {
		err = group.adopt(created.Process)
	}
	if err != nil {
		_ = windows.TerminateProcess(created.Process, killedCode)
	}
	return err
}

func (con *console) resize(size wire.Size) {
	con.mu.Lock()
	defer con.mu.Unlock()
	if con.handle != 0 {
		_ = windows.ResizePseudoConsole(con.handle, coord(size))
	}
}

// finish is needed as a console outlasts its shell, and sends its last screen as it
// closes. Its output must be read meanwhile, or the closing hangs.
func (con *console) finish() { con.hangUp() }

// hangUp also ends the programs that are attached to the console.
func (con *console) hangUp() {
	con.mu.Lock()
	defer con.mu.Unlock()
	if con.handle != 0 {
		windows.ClosePseudoConsole(con.handle)
		con.handle = 0
	}
}
