package hcs

import (
	"context"
	"io"

	"belljar/hypervisor/winhost"
)

// The handles of the Host Compute Service. Zero is none.
type (
	// Operation tracks the work of one call.
	Operation uintptr
	// System is a virtual machine.
	System uintptr
)

// EventType is an HCS_EVENT_TYPE.
type EventType uint32

// The events that matter here.
const (
	EventExited         EventType = 1
	EventCrashInitiated EventType = 2
	EventCrashReport    EventType = 3
	EventServiceLost    EventType = 0x02000000
)

// Service is computecore.dll: each method is the function of that name with
// "Hcs" before it. An error is an HRESULT, and "" stands for NULL. A call that
// takes an Operation only begins the work; the operation has its outcome.
type Service interface {
	CreateOperation() (Operation, error)
	WaitForOperationResult(op Operation, timeoutMS uint32) (string, error)
	CloseOperation(op Operation)

	GetServiceProperties(query string) (string, error)
	EnumerateComputeSystems(query string, op Operation) error
	GrantVMAccess(id, path string) error
	RevokeVMAccess(id, path string) error

	CreateComputeSystem(id, document string, op Operation) (System, error)
	OpenComputeSystem(id string) (System, error)
	// SetComputeSystemCallback takes a function that must not block or call the service.
	SetComputeSystemCallback(system System, callback func(EventType, string)) error
	GetComputeSystemProperties(system System, op Operation, query string) error
	StartComputeSystem(system System, op Operation, options string) error
	PauseComputeSystem(system System, op Operation, options string) error
	ResumeComputeSystem(system System, op Operation, options string) error
	TerminateComputeSystem(system System, op Operation, options string) error
	CloseComputeSystem(system System)
}

// Host is all that the back end asks of Windows.
type Host interface {
	Service

	// CreateDisk makes a VHDX that takes up room as it is written.
	CreateDisk(path string, bytes int64) error
	GrowDisk(path string, bytes int64) error
	// CreateChildDisk makes a VHDX that keeps what differs from parent.
	CreateChildDisk(path, parent string) error

	// DialSocket connects to a Hyper-V socket in the machine with that RuntimeId.
	// The connection outlasts a pause.
	DialSocket(ctx context.Context, runtimeID, service string) (io.ReadWriteCloser, error)
	DialPipe(ctx context.Context, name string) (io.ReadCloser, error)

	// User is the SID of this process's user.
	User() (string, error)
	HypervisorRuns() bool
	// Facts is slow, and is asked only why something failed.
	Facts() winhost.Facts
}
