package wsb

import (
	"context"
	"slices"
	"strings"

	"belljar/hypervisor/winhost"
)

// Host is all that the back end asks of Windows.
type Host interface {
	Facts() winhost.Facts
	// Installation says which of Windows Sandbox's programs are there.
	Installation() Installation
	// Run runs a program to its end and returns its output. The error has its
	// exit code in hexadecimal, and what it printed.
	Run(ctx context.Context, program string, args ...string) ([]byte, error)
	// Start starts a program that may stay. The channel gets its result.
	Start(program string, args ...string) (Process, <-chan error, error)
	// Processes lists those that are named CLI, Classic or one of Viewers.
	Processes() ([]Process, error)
	// End ends a process, unless another has its PID by now.
	End(Process) error
}

// The programs of Windows Sandbox.
const (
	// CLI came with Windows 11 24H2.
	CLI = "wsb.exe"
	// Classic takes a .wsb file. It is there whenever the feature is on.
	Classic = "WindowsSandbox.exe"
)

// Viewers show a sandbox's window: under the CLI, and before it.
var Viewers = []string{"WindowsSandboxRemoteSession.exe", "WindowsSandboxClient.exe"}

// Installation is what a computer has of Windows Sandbox.
type Installation struct {
	// CLI and Classic are paths, or empty.
	CLI, Classic string
}

// Process is a process of the host. Windows gives a PID out again, so it takes
// the time of creation too to name one.
type Process struct {
	PID     uint32 `json:"pid"`
	Created int64  `json:"created"`
	Parent  uint32 `json:"-"`
	Name    string `json:"-"`
}

func (p Process) is(other Process) bool { return p.PID == other.PID && p.Created == other.Created }

func (p Process) isViewer() bool {
	return slices.ContainsFunc(Viewers, func(name string) bool { return strings.EqualFold(name, p.Name) })
}

// family returns those of running that are in known, or descend from one that is.
// Descent is the only proof that a window is ours and not the user's.
func family(known, running []Process) (members []Process) {
	for grew := true; grew; {
		grew = false
		for _, p := range running {
			related := func(k Process) bool { return k.is(p) || k.PID == p.Parent && k.Created <= p.Created }
			if !slices.ContainsFunc(members, p.is) && (slices.ContainsFunc(known, related) || slices.ContainsFunc(members, related)) {
				members, grew = append(members, p), true
			}
		}
	}
	return members
}
