package hcstest

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
)

// Document is what the stand-in reads of a compute system's document.
type Document struct {
	// Text is the whole of it.
	Text                              string `json:"-"`
	Owner                             string
	ShouldTerminateOnLastHandleClosed bool
	VirtualMachine                    struct {
		StopOnReset bool
		Chipset     struct {
			LinuxKernelDirect struct{ KernelFilePath, InitRdPath, KernelCmdLine string }
			Uefi              struct {
				BootThis struct{ DeviceType, DevicePath, VmbFsRootPath string }
			}
		}
		ComputeTopology struct {
			Memory    struct{ SizeInMB int }
			Processor struct{ Count int }
		}
		Devices struct {
			Scsi     map[string]struct{ Attachments map[int]Attachment }
			ComPorts map[string]struct{ NamedPipe string }
			HvSocket struct {
				HvSocketConfig struct {
					ServiceTable map[string]struct{ ConnectSecurityDescriptor string }
				}
			}
		}
	}
}

// Attachment is a disk on a SCSI controller.
type Attachment struct {
	Path     string
	ReadOnly bool
}

// VM is what runs behind a compute system.
type VM interface {
	Dial(ctx context.Context, service string) (io.ReadWriteCloser, error)
	Console() io.ReadCloser
	SetPaused(paused bool) error
	// Kill is safe to repeat.
	Kill()
	// Wait returns the ExitType, to any number of callers.
	Wait() string
}

// IdleVM prints nothing, and echoes its stream.
type IdleVM struct {
	once     sync.Once
	exitType string
	done     chan struct{}
}

// NewIdleVM returns one that runs.
func NewIdleVM() *IdleVM { return &IdleVM{done: make(chan struct{})} }

// Exit ends it.
func (v *IdleVM) Exit(exitType string) {
	v.once.Do(func() {
		v.exitType = exitType
		close(v.done)
	})
}

// Dial implements VM.
func (*IdleVM) Dial(context.Context, string) (io.ReadWriteCloser, error) {
	host, guest := net.Pipe()
	go func() { _, _ = io.Copy(guest, guest) }()
	return host, nil
}

// Console implements VM.
func (*IdleVM) Console() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

// SetPaused implements VM.
func (*IdleVM) SetPaused(bool) error { return nil }

// Kill implements VM.
func (v *IdleVM) Kill() { v.Exit("ForcedExit") }

// Wait implements VM.
func (v *IdleVM) Wait() string {
	<-v.done
	return v.exitType
}
