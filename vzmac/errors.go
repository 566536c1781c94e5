//go:build unix

package vzmac

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"belljar/hypervisor"
	"belljar/vzmac/protocol"
)

// The codes of VZErrorDomain, as vz's vzerror.go has them.
const (
	codeInternal             = 1
	codeConfiguration        = 2
	codeState                = 3
	codeTransition           = 4
	codeDiskImage            = 5
	codeLimit                = 6
	codeNetwork              = 7
	codeDiskFull             = 8
	codeNotSupported         = 10
	codeSave                 = 11
	codeRestore              = 12
	codeCatalogLoad          = 10001
	codeCatalogInvalid       = 10002
	codeNoRestoreImages      = 10003
	codeRestoreImageLoad     = 10004
	codeRestoreImageInvalid  = 10005
	codeInstallationNeedsNew = 10006
	codeInstallation         = 10007
)

const (
	unentitled       = "A part of Belljar, belljar-vz, is not signed to run virtual machines."
	noHypervisor     = "This Mac cannot run virtual machines, perhaps because it is one."
	noHypervisorHint = "Run Belljar on the Mac itself."
	tryAgain         = "Try again. If it goes on, restart the Mac and pass on the report of `belljar selftest`."
)

var (
	errTooManyMacs = &protocol.Error{Domain: protocol.DomainVZ, Code: codeLimit, Text: "Belljar runs as many macOS guests as a Mac allows"}
	errHelperEnded = errors.New("belljar-vz ended")
)

// meaning puts some errors into plain words.
type meaning struct {
	matches      func(error) bool
	detail, hint string
	busy         bool
	// passes says that the cause is not in the saved state, which is worth keeping.
	passes bool
}

func is(target error) func(error) bool { return func(err error) bool { return errors.Is(err, target) } }

func coded(domain string, codes ...int) func(error) bool {
	return func(err error) bool {
		e, ok := errors.AsType[*protocol.Error](err)
		return ok && e.Domain == domain && slices.Contains(codes, e.Code)
	}
}

func apple(codes ...int) func(error) bool { return coded(protocol.DomainVZ, codes...) }
func ours(code int) func(error) bool      { return coded(protocol.DomainHelper, code) }

// saying narrows a match to the errors that hold one of the phrases.
func saying(matches func(error) bool, phrases ...string) func(error) bool {
	return func(err error) bool {
		return matches(err) && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(err.Error()), p) })
	}
}

func either(all ...func(error) bool) func(error) bool {
	return func(err error) bool {
		return slices.ContainsFunc(all, func(matches func(error) bool) bool { return matches(err) })
	}
}

// stillLocked is what the framework says while the last machine lets go of a bundle.
var stillLocked = saying(apple(codeConfiguration), "lock auxiliary storage")

// meanings are tried in order.
var meanings = []meaning{
	{matches: saying(apple(codeConfiguration), "entitlement"), detail: unentitled, hint: reinstall, passes: true},
	{matches: either(stillLocked, ours(protocol.CodeInUse)), busy: true, passes: true,
		detail: "The sandbox's files are still in use by another virtual machine.", hint: "Wait a moment and try again, or restart Belljar."},
	{matches: saying(apple(codeConfiguration, codeNotSupported), "virtualization is not available"), detail: noHypervisor, hint: noHypervisorHint, passes: true},
	{matches: apple(codeLimit), busy: true, passes: true,
		detail: "A Mac runs two macOS guests at most, and two are running or being installed.", hint: "Stop one, here or in another app. Linux guests do not count."},
	{matches: either(apple(codeDiskFull), ours(protocol.CodeDiskFull), is(syscall.ENOSPC), is(syscall.EDQUOT), saying(apple(codeSave), "no space left")), busy: true, passes: true,
		detail: "This Mac's disk is full.", hint: "Free some space, and try again."},
	{matches: saying(apple(codeSave), "permission denied"),
		detail: "macOS would not save the sandbox's memory, as happens while the Mac is locked. Nothing was lost.", hint: "Unlock the Mac, and try again."},
	{matches: saying(apple(codeRestore), "permission denied"), passes: true,
		detail: "macOS would not restore the sandbox's memory, as happens while the Mac is locked. Nothing was lost.", hint: "Unlock the Mac, and try again."},
	{matches: saying(apple(codeInternal, codeConfiguration), "security server", "hostkey", "host key"), passes: true,
		detail: "macOS needs your login keychain to start this guest, and it is locked.", hint: "Log in at the Mac's own screen, and try again."},
	{matches: apple(codeSave), detail: "macOS could not save the sandbox's memory. Nothing was lost.", hint: "Check the free space, and try again."},
	{matches: apple(codeRestore), detail: "macOS could not restore the sandbox's memory.", hint: "Start the sandbox afresh; its files are whole."},
	{matches: apple(codeConfiguration), detail: "macOS refused the virtual machine as it was described.", hint: "Ask for less memory_mb or fewer cpus."},
	{matches: apple(codeState, codeTransition), detail: "The virtual machine was not in a state to do that.", hint: "Stop the sandbox and start it again."},
	{matches: either(apple(codeDiskImage), ours(protocol.CodeDamaged), is(fs.ErrNotExist)),
		detail: "A file of the sandbox or of its image is missing or damaged.", hint: "Get the image again, and make a new sandbox."},
	{matches: apple(codeNetwork, codeCatalogLoad, codeCatalogInvalid), detail: "Apple could not be reached.", hint: "Check the connection, and try again."},
	{matches: either(apple(codeNotSupported, codeNoRestoreImages, codeInstallationNeedsNew), ours(protocol.CodeUnsupported)),
		detail: "This Mac's macOS or chip does not support that guest.", hint: "Update macOS on this Mac, or choose an older guest."},
	{matches: apple(codeRestoreImageLoad, codeRestoreImageInvalid), detail: "The macOS restore image is damaged, or is none.", hint: "Download it again."},
	{matches: apple(codeInstallation), detail: "macOS could not be installed.", hint: "Check the free space and that the Mac is online, update macOS, and try again."},
	{matches: ours(protocol.CodeWrongVersion), detail: "belljar-vz comes from another version of Belljar.", hint: "Run `belljar quit`, and try again. If it goes on: " + reinstall},
	{matches: is(errHelperEnded), detail: "belljar-vz, the part of Belljar that runs the virtual machine, crashed or was killed.", hint: tryAgain},
	{matches: is(context.DeadlineExceeded), detail: "belljar-vz, the part of Belljar that runs the virtual machine, did not answer in time.", hint: tryAgain},
}

func meaningOf(err error) meaning {
	for _, m := range meanings {
		if m.matches(err) {
			return m
		}
	}
	return meaning{detail: "The virtual machine failed.", hint: tryAgain}
}

// explain puts an error into plain words with a remedy.
func explain(err error) error {
	if _, explained := errors.AsType[*hypervisor.Failure](err); explained || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	m := meaningOf(err)
	return &hypervisor.Failure{Detail: m.detail, Hint: m.hint, Busy: m.busy, Cause: err}
}
