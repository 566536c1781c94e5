package hcs

import (
	"errors"
	"fmt"
	"slices"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// HRESULT is a failure as Windows numbers it.
type HRESULT uint32

func (h HRESULT) Error() string { return fmt.Sprintf("HRESULT 0x%08X", uint32(h)) }

// The codes that the back end acts on.
const (
	ErrNoHypervisor     HRESULT = 0x80370102
	ErrInvalidState     HRESULT = 0x80370105
	ErrInvalidDocument  HRESULT = 0x8037010D
	ErrNotFound         HRESULT = 0x8037010E
	ErrAlreadyStopped   HRESULT = 0x80370110
	ErrNoService        HRESULT = 0x80370114
	ErrTimeout          HRESULT = 0x80370118
	ErrNotPermitted     HRESULT = 0x8037011B
	ErrAccessDenied     HRESULT = 0x80070005
	ErrOutOfMemory      HRESULT = 0x8007000E
	ErrDiskFull         HRESULT = 0x80070070
	errHandleDiskFull   HRESULT = 0x80070027
	errHypervisorAbsent HRESULT = 0xC0351000
)

// codeOf returns the HRESULT in err's chain, or 0.
func codeOf(err error) HRESULT {
	code, _ := errors.AsType[HRESULT](err)
	if code>>16 == 0xC037 { // The service has two spellings for its own codes.
		code &^= 0x40000000
	}
	return code
}

func is(err error, codes ...HRESULT) bool { return slices.Contains(codes, codeOf(err)) }

const (
	seeLog     = "The details are in Belljar's log. `belljar selftest` makes a report to pass on."
	tryAgain   = "Try again. If it goes on, restart Windows."
	reimport   = "Import the image again, and make a new sandbox."
	runDoctor  = "Run `belljar doctor`, which says what to mend."
	lessMemory = "Close other programs, or ask for less memory_mb."
)

var meanings = []struct {
	codes        []HRESULT
	detail, hint string
}{
	{[]HRESULT{ErrNoService}, "Windows's service for virtual machines is not available.", "Run `belljar setup`, then restart."},
	{[]HRESULT{ErrNoHypervisor, errHypervisorAbsent}, "Windows's hypervisor is not running.",
		"Turn on virtualization in the firmware or, in a virtual machine, nested virtualization. Then run `belljar setup` and restart."},
	{[]HRESULT{ErrNotPermitted}, "Windows does not allow you to use Hyper-V.", "Run `belljar setup`, then sign out and in. Or: " + winhost.UseQEMU},
	{[]HRESULT{ErrAccessDenied, 0xC03A0016}, "Windows denied access to Hyper-V, or to a disk of the sandbox.",
		"Check that Belljar's home and image store are yours, and on a local NTFS drive. " + runDoctor},
	{[]HRESULT{0x80070569}, "A policy keeps virtual machines from logging on.",
		`Ask whoever manages this computer to give "NT VIRTUAL MACHINE\Virtual Machines" the right to log on as a service. Or: ` + winhost.UseQEMU},
	{[]HRESULT{ErrInvalidDocument}, "Windows did not accept Belljar's description of the virtual machine.", "Update Windows and Belljar. " + seeLog},
	{[]HRESULT{0x8037010F}, "A virtual machine with the same ID exists already.", tryAgain},
	{[]HRESULT{ErrNotFound, ErrAlreadyStopped, 0x80370107}, "The virtual machine was stopped by another program.", tryAgain},
	{[]HRESULT{ErrInvalidState}, "The virtual machine is not in a state to do that.", tryAgain},
	{[]HRESULT{0x80370100, 0x80370106, 0x8037011C}, "The virtual machine ended unexpectedly.", seeLog},
	{[]HRESULT{ErrTimeout, 0x80370109}, "Windows's service for virtual machines did not answer in time.", tryAgain},
	{[]HRESULT{0x8037011E}, "Windows's service for virtual machines has stopped.", tryAgain},
	{[]HRESULT{ErrOutOfMemory, 0x800705AA, 0x800705AF, 0x8037011A}, "Windows has too little memory or page file for the sandbox.", lessMemory},
	{[]HRESULT{ErrDiskFull, errHandleDiskFull}, "This computer's disk is full.", "Free some space, then try again."},
	{[]HRESULT{0x80070002, 0x80070003}, "A file of the sandbox or of its image is missing.",
		"Check whether an antivirus program has removed it; Belljar's log names it. Restore it, or make a new sandbox."},
	{[]HRESULT{0x80070020}, "Another program has a disk of the sandbox open.", "Close that program, or eject the disk if it is mounted; Belljar's log names the file."},
	{[]HRESULT{0x800700CE}, "The path of Belljar's home or image store is too long for Hyper-V.", "Set BELLJAR_HOME and BELLJAR_IMAGES to shorter paths."},
	{[]HRESULT{0xC03A001A}, "Hyper-V cannot use a disk file that is sparse, compressed or encrypted.",
		"Turn compression and encryption off in the properties of Belljar's home and image store, or move them."},
	{[]HRESULT{0xC03A0014}, "Windows has no working driver for virtual disks.", "Run `sfc /scannow` as an administrator, then restart."},
	{[]HRESULT{0xC03A000D}, "The image under this sandbox's disk has been moved.", "Put the image store back where it was. Or: " + reimport},
	{[]HRESULT{0xC03A000E}, "The image under this sandbox's disk has been changed.", reimport},
}

// explain puts an error with an HRESULT into plain words, and leaves any other as it is.
func explain(err error) error {
	if codeOf(err) == 0 {
		return err
	}
	return meaning(err)
}

func meaning(err error) *hypervisor.Failure {
	code := codeOf(err)
	for _, m := range meanings {
		if slices.Contains(m.codes, code) {
			return &hypervisor.Failure{Detail: m.detail, Hint: m.hint, Cause: err}
		}
	}
	if code == 0 {
		return &hypervisor.Failure{Detail: "Hyper-V gave an answer that Belljar does not understand.", Hint: seeLog, Cause: err}
	}
	return &hypervisor.Failure{Detail: fmt.Sprintf("Hyper-V failed with the code 0x%08X.", uint32(code)), Hint: seeLog, Cause: err}
}
