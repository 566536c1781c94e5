package hcs

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

var computecore = windows.NewLazySystemDLL("computecore.dll")

// service is the real Service. hcsshim has these calls too, but keeps them internal.
type service struct{}

// call makes a call that returns an HRESULT.
//
//go:uintptrescapes
func call(name string, args ...uintptr) error {
	proc := computecore.NewProc(name)
	if proc.Find() != nil {
		return ErrNoService
	}
	if result, _, _ := proc.Call(args...); int32(result) < 0 {
		return HRESULT(result)
	}
	return nil
}

// wide takes text with no NUL in it, as paths and JSON are.
func wide(text string) unsafe.Pointer {
	if text == "" {
		return nil
	}
	pointer, _ := windows.UTF16PtrFromString(text)
	return unsafe.Pointer(pointer)
}

// take copies a result document, which may be NULL, and frees it.
func take(document *uint16) string {
	text := windows.UTF16PtrToString(document)
	_, _ = windows.LocalFree(windows.Handle(unsafe.Pointer(document)))
	return text
}

func (service) CreateOperation() (Operation, error) {
	proc := computecore.NewProc("HcsCreateOperation")
	if proc.Find() != nil {
		return 0, ErrNoService
	}
	op, _, _ := proc.Call(0, 0)
	if op == 0 {
		return 0, ErrOutOfMemory
	}
	return Operation(op), nil
}

func (service) WaitForOperationResult(op Operation, timeoutMS uint32) (string, error) {
	var document *uint16
	err := call("HcsWaitForOperationResult", uintptr(op), uintptr(timeoutMS), uintptr(unsafe.Pointer(&document)))
	return take(document), err
}

func (service) CloseOperation(op Operation) { _ = call("HcsCloseOperation", uintptr(op)) }

func (service) GetServiceProperties(query string) (string, error) {
	var document *uint16
	err := call("HcsGetServiceProperties", uintptr(wide(query)), uintptr(unsafe.Pointer(&document)))
	return take(document), err
}

func (service) EnumerateComputeSystems(query string, op Operation) error {
	return call("HcsEnumerateComputeSystems", uintptr(wide(query)), uintptr(op))
}

func (service) GrantVMAccess(id, path string) error {
	return call("HcsGrantVmAccess", uintptr(wide(id)), uintptr(wide(path)))
}

func (service) RevokeVMAccess(id, path string) error {
	return call("HcsRevokeVmAccess", uintptr(wide(id)), uintptr(wide(path)))
}

func (service) CreateComputeSystem(id, document string, op Operation) (system System, err error) {
	err = call("HcsCreateComputeSystem", uintptr(wide(id)), uintptr(wide(document)), uintptr(op), 0, uintptr(unsafe.Pointer(&system)))
	return system, err
}

func (service) OpenComputeSystem(id string) (system System, err error) {
	err = call("HcsOpenComputeSystem", uintptr(wide(id)), windows.GENERIC_ALL, uintptr(unsafe.Pointer(&system)))
	return system, err
}

func (service) GetComputeSystemProperties(system System, op Operation, query string) error {
	return call("HcsGetComputeSystemProperties", uintptr(system), uintptr(op), uintptr(wide(query)))
}

func (service) StartComputeSystem(system System, op Operation, options string) error {
	return call("HcsStartComputeSystem", uintptr(system), uintptr(op), uintptr(wide(options)))
}

func (service) PauseComputeSystem(system System, op Operation, options string) error {
	return call("HcsPauseComputeSystem", uintptr(system), uintptr(op), uintptr(wide(options)))
}

func (service) ResumeComputeSystem(system System, op Operation, options string) error {
	return call("HcsResumeComputeSystem", uintptr(system), uintptr(op), uintptr(wide(options)))
}

func (service) TerminateComputeSystem(system System, op Operation, options string) error {
	return call("HcsTerminateComputeSystem", uintptr(system), uintptr(op), uintptr(wide(options)))
}

// event is the start of an HCS_EVENT.
type event struct {
	kind EventType
	data *uint16
}

// callbacks holds each system's function. Go never frees a callback, so there is
// one for the process, and the system's handle is its context.
var (
	callbacks sync.Map
	dispatch  = windows.NewCallback(func(e *event, system System) uintptr {
		if callback, ok := callbacks.Load(system); ok {
			callback.(func(EventType, string))(e.kind, windows.UTF16PtrToString(e.data))
		}
		return 0
	})
)

func (service) SetComputeSystemCallback(system System, callback func(EventType, string)) error {
	callbacks.Store(system, callback)
	return call("HcsSetComputeSystemCallback", uintptr(system), 0, uintptr(system), dispatch)
}

func (service) CloseComputeSystem(system System) {
	callbacks.Delete(system)
	_ = call("HcsCloseComputeSystem", uintptr(system))
}
