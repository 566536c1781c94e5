// Package protocol is what the back end and its helper say to each other.
//
// They share one socket, which the helper inherits, and each call is a yamux
// stream on it. So the helper opens no descriptor once its machine runs: vz
// closes that of each vsock connection twice, and could take another with it.
package protocol

import (
	"encoding/json"
	"fmt"
	"io"
	"math"

	"github.com/hashicorp/yamux"

	"belljar/hypervisor"
	"belljar/vzmac/description"
)

// Version changes whenever a helper would misread a back end.
const Version = 1

// SocketFD is where the helper finds the socket. Its standard output is the
// guest's console, and its standard error takes its own messages.
const SocketFD = 3

// The statuses with which the helper ends on purpose.
const (
	ExitStopped    = 10
	ExitPoweredOff = 11
	ExitClosed     = 12
	ExitFailed     = 13
)

// Op names a call.
type Op string

// The calls. There is none to stop a machine: the helper does that, and ends,
// when the socket closes.
const (
	OpStart Op = "start"
	// OpDial's stream carries the guest's bytes after the reply.
	OpDial    Op = "dial"
	OpPause   Op = "pause"
	OpResume  Op = "resume"
	OpSave    Op = "save"
	OpLatest  Op = "latest"
	OpInspect Op = "inspect"
	OpInstall Op = "install"
)

// Request opens a call.
type Request struct {
	Version int                    `json:"version"`
	Op      Op                     `json:"op"`
	Machine *description.Machine   `json:"machine,omitempty"`
	Install *hypervisor.MacInstall `json:"install,omitempty"`
	// Path is the saved state to start from or to write, or the IPSW to inspect.
	Path string `json:"path,omitempty"`
	// Lock is a file that the helper keeps locked for as long as it lives.
	Lock string `json:"lock,omitempty"`
}

// Reply ends a call, unless it has Progress.
type Reply struct {
	Progress *float64 `json:"progress,omitempty"`
	Error    *Error   `json:"error,omitempty"`
	// Saves says that the machine that was started can be saved.
	Saves bool                    `json:"saves,omitempty"`
	URL   string                  `json:"url,omitempty"`
	Image hypervisor.RestoreImage `json:"image,omitzero"`
}

// The domains of an Error.
const (
	DomainVZ     = "VZErrorDomain"
	DomainHelper = "belljar-vz"
)

// The codes of DomainHelper.
const (
	CodeOther = iota
	CodeWrongVersion
	CodeInUse
	CodeUnsupported
	CodeDamaged
	CodeDiskFull
)

// Error is an NSError, or a failure of the helper's own.
type Error struct {
	Domain string `json:"domain"`
	Code   int    `json:"code"`
	Text   string `json:"text"`
	// Restoring says that it was the saved state that could not be used.
	Restoring bool `json:"restoring,omitempty"`
}

func (e *Error) Error() string { return e.Text }

// Errorf makes an error of the helper's own.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Domain: DomainHelper, Code: code, Text: fmt.Sprintf(format, args...)}
}

// Send writes a message with nothing after it, as the guest's bytes may follow.
func Send(w io.Writer, message any) error {
	data, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Multiplexing has no time limits, which a sleep of the Mac would trip.
func Multiplexing() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	config.MaxStreamWindowSize = 1 << 20
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = math.MaxInt64 / 2
	return config
}
