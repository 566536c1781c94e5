// Package hcstest stands in for the calls that package hcs makes to Windows. It
// holds its caller to the documented order of calls, keeps count of all that
// is handed out, and can fail at any call.
package hcstest

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"belljar/hypervisor/winhost"
	"belljar/winsandbox/hcs"
)

// User is the SID of the stand-in's user.
const User = "S-1-5-21-1-2-3-1001"

// Host is an hcs.Host. Set its fields before it is used.
type Host struct {
	// Power starts the machine of a document.
	Power func(Document) (VM, error)
	// Before, if set, runs before each call that can fail, and its error is that
	// call's. A wait that it times out leaves the work done all the same.
	Before   func(call string) error
	Computer winhost.Facts

	mu         sync.Mutex
	last       uintptr
	operations map[hcs.Operation]*operation
	handles    map[hcs.System]*handle
	systems    map[string]*system
	grants     map[grant]bool
	pipes      int
	breaches   []string
}

var _ hcs.Host = (*Host)(nil)

type grant struct{ id, path string }

type operation struct {
	// work is set by the call that begins it, and done when it is waited for.
	work func() (string, error)
	used bool
}

// New returns a computer that is set up, and whose machines run nothing.
func New() *Host {
	return &Host{
		Power:    func(Document) (VM, error) { return NewIdleVM(), nil },
		Computer: winhost.Facts{Build: 26100, Edition: "Professional", Hypervisor: true, Features: []winhost.Feature{winhost.VMPlatform}, Group: winhost.Member},

		operations: map[hcs.Operation]*operation{}, handles: map[hcs.System]*handle{}, systems: map[string]*system{}, grants: map[grant]bool{},
	}
}

// Faults lists each breach of the rules so far, and all that is still held.
func (h *Host) Faults() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	faults := slices.Clone(h.breaches)
	for kind, n := range map[string]int{"operations": len(h.operations), "handles": len(h.handles), "systems": len(h.systems), "grants": len(h.grants), "pipes": h.pipes} {
		if n > 0 {
			faults = append(faults, fmt.Sprintf("%d %s left", n, kind))
		}
	}
	return faults
}

// Documents returns those of the systems that exist.
func (h *Host) Documents() (documents []Document) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.systems {
		documents = append(documents, s.document)
	}
	return documents
}

// Orphan loses every handle but ends no machine: the worst that a crash of the
// caller could do.
func (h *Host) Orphan() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.handles)
}

// breach notes a broken rule, and returns E_INVALIDARG. It needs h.mu.
func (h *Host) breach(format string, args ...any) error {
	h.breaches = append(h.breaches, fmt.Sprintf(format, args...))
	return hcs.HRESULT(0x80070057)
}

// enter runs a call under h.mu, unless Before fails it.
func (h *Host) enter(call string, do func() error) error {
	if err := h.before(call); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return do()
}

func (h *Host) before(call string) error {
	if h.Before == nil {
		return nil
	}
	return h.Before(call)
}

// CreateOperation implements hcs.Service.
func (h *Host) CreateOperation() (op hcs.Operation, err error) {
	err = h.enter("CreateOperation", func() error {
		h.last++
		op = hcs.Operation(h.last)
		h.operations[op] = &operation{}
		return nil
	})
	return op, err
}

// begin gives an operation its work. It needs h.mu.
func (h *Host) begin(op hcs.Operation, work func() (string, error)) error {
	o := h.operations[op]
	if o == nil || o.used {
		return h.breach("an operation is closed, or has been used")
	}
	o.work, o.used = work, true
	return nil
}

// WaitForOperationResult implements hcs.Service.
func (h *Host) WaitForOperationResult(op hcs.Operation, _ uint32) (string, error) {
	injected := h.before("WaitForOperationResult")
	h.mu.Lock()
	defer h.mu.Unlock()
	o := h.operations[op]
	if o == nil || o.work == nil {
		return "", h.breach("a wait for an operation that has not begun")
	}
	work := o.work
	o.work = nil
	if injected == nil {
		return work()
	}
	if injected == error(hcs.ErrTimeout) { //nolint:errorlint // Before returns it bare.
		_, _ = work()
	}
	return `{"Error":-1,"ErrorMessage":"The stand-in was told to fail."}`, injected
}

// CloseOperation implements hcs.Service.
func (h *Host) CloseOperation(op hcs.Operation) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if o := h.operations[op]; o == nil || o.work != nil {
		_ = h.breach("an operation is closed twice, or its outcome was never read")
	}
	delete(h.operations, op)
}

// check validates a document. It needs h.mu.
func (h *Host) check(document, typeName string) error {
	if err := Validate(document, typeName); err != nil {
		_ = h.breach("%v", err)
		return hcs.ErrInvalidDocument
	}
	return nil
}

// GetServiceProperties implements hcs.Service.
func (h *Host) GetServiceProperties(query string) (string, error) {
	if err := h.enter("GetServiceProperties", func() error { return h.check(query, "Service_PropertyQuery") }); err != nil {
		return "", err
	}
	return `{"Properties":[{"SupportedSchemaVersions":[{"Major":1,"Minor":9},{"Major":2,"Minor":3}]}]}`, nil
}

// EnumerateComputeSystems implements hcs.Service. It lists every owner's
// machines, so that the caller's own care is put to the test.
func (h *Host) EnumerateComputeSystems(query string, op hcs.Operation) error {
	return h.enter("EnumerateComputeSystems", func() error {
		if err := h.check(query, "SystemQuery"); err != nil {
			return err
		}
		return h.begin(op, func() (string, error) {
			var list []map[string]string
			for _, id := range slices.Sorted(maps.Keys(h.systems)) {
				list = append(list, map[string]string{"Id": id, "Owner": h.systems[id].document.Owner})
			}
			if list == nil {
				return "", nil
			}
			document, err := json.Marshal(list)
			return string(document), err
		})
	})
}

// GrantVMAccess implements hcs.Service.
func (h *Host) GrantVMAccess(id, path string) error {
	return h.enter("GrantVMAccess", func() error {
		if _, err := os.Stat(path); err != nil {
			return errNoFile
		}
		h.grants[grant{id, path}] = true
		return nil
	})
}

// RevokeVMAccess implements hcs.Service.
func (h *Host) RevokeVMAccess(id, path string) error {
	return h.enter("RevokeVMAccess", func() error {
		if h.systems[id] != nil {
			return h.breach("access is taken from a machine that still exists")
		}
		delete(h.grants, grant{id, path})
		return nil
	})
}

// User implements hcs.Host.
func (h *Host) User() (string, error) { return User, h.before("User") }

// HypervisorRuns implements hcs.Host.
func (h *Host) HypervisorRuns() bool { return h.Computer.Hypervisor }

// Facts implements hcs.Host.
func (h *Host) Facts() winhost.Facts { return h.Computer }

func admitsUser(descriptor string) bool { return strings.Contains(descriptor, "(A;;FA;;;"+User+")") }
