//go:build guest

package hcs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"belljar/guest/wire"
	"belljar/winsandbox/hcs/hcstest"
)

// emulator is the machine of a document.
type emulator struct {
	cmd     *exec.Cmd
	dir     string
	console *os.File
	done    chan struct{}
}

var diskFormats = map[string]string{".vhd": "vpc,force_size_calc=current_size", ".vhdx": "vhdx"}

func arguments(d hcstest.Document) []string {
	machine := d.VirtualMachine
	boot, size := machine.Chipset.LinuxKernelDirect, machine.ComputeTopology
	args := []string{
		"-nodefaults", "-no-user-config", "-nic", "none", "-display", "none", "-machine", "q35,sata=off,i8042=off",
		"-accel", "tcg,thread=multi", "-cpu", "qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdrand,-svm",
		"-smp", strconv.Itoa(size.Processor.Count), "-m", strconv.Itoa(size.Memory.SizeInMB),
		"-kernel", boot.KernelFilePath, "-initrd", "initrd",
		"-append", boot.KernelCmdLine + " rdinit=/bridge mitigations=off no_timer_check tsc=reliable",
		"-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
		"-chardev", "socket,id=stream,server=on,wait=off,path=stream", "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=stream",
		"-device", "virtio-scsi-pci",
	}
	if machine.StopOnReset {
		args = append(args, "-no-reboot")
	}
	for _, controller := range machine.Devices.Scsi {
		for lun, disk := range controller.Attachments {
			args = append(args,
				"-drive", fmt.Sprintf("if=none,id=lun%d,cache=unsafe,readonly=%t,format=%s,file=%s",
					lun, disk.ReadOnly, diskFormats[filepath.Ext(disk.Path)], strings.ReplaceAll(disk.Path, ",", ",,")),
				"-device", fmt.Sprintf("scsi-hd,channel=0,scsi-id=0,lun=%[1]d,drive=lun%[1]d", lun))
		}
	}
	return args
}

// power boots the kernel, the initramfs and the disks that a document names.
func power(d hcstest.Document, bridge []byte) (hcstest.VM, error) {
	initrd, readErr := os.ReadFile(d.VirtualMachine.Chipset.LinuxKernelDirect.InitRdPath)
	dir, dirErr := os.MkdirTemp("", "hcs")
	console, output, pipeErr := os.Pipe()
	if err := errors.Join(readErr, dirErr, pipeErr); err != nil {
		return nil, err
	}
	defer output.Close()
	q := &emulator{cmd: exec.Command("qemu-system-x86_64", arguments(d)...), dir: dir, console: console, done: make(chan struct{})}
	q.cmd.Dir, q.cmd.Stdout, q.cmd.Stderr, q.cmd.SysProcAttr = dir, output, output, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := os.WriteFile(filepath.Join(dir, "initrd"), append(initrd, bridge...), 0o600); err != nil {
		return nil, err
	}
	if err := q.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(q.done)
		defer os.RemoveAll(dir)
		_ = q.cmd.Wait()
	}()
	return q, nil
}

func (q *emulator) Dial(ctx context.Context, service string) (io.ReadWriteCloser, error) {
	if service != fmt.Sprintf("%08x-facb-11e6-bd58-64006a7986d3", wire.SocketPort) {
		return nil, errors.New("the agent listens on another port")
	}
	// On a serial port, the guest can miss the end of a connection that another follows at once.
	time.Sleep(300 * time.Millisecond)
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(q.dir, "stream"))
}

func (q *emulator) Console() io.ReadCloser { return q.console }

func (q *emulator) SetPaused(paused bool) error {
	if paused {
		return q.cmd.Process.Signal(syscall.SIGSTOP)
	}
	return q.cmd.Process.Signal(syscall.SIGCONT)
}

func (q *emulator) Kill() { _ = q.cmd.Process.Kill() }

func (q *emulator) Wait() string {
	if <-q.done; q.cmd.ProcessState.Success() {
		return "GracefulExit"
	}
	return "UnexpectedExit"
}
