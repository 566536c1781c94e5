// Package wsb runs Windows Sandbox, the throw-away copy of the host's Windows.
// Its stream is a mailbox in two mapped folders.
package wsb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/hypervisor"
	"belljar/hypervisor/winhost"
)

// accelerator is the only way in which Windows runs it.
const accelerator = "hyperv"

// timing is how often a back end looks, and how long it waits.
type timing struct {
	// look is between looks at the folders and the processes, and list between
	// runs of `wsb list`, which take longer.
	look, list time.Duration
	// powerOff is how long a guest that only Classic can stop gets to go by itself.
	powerOff time.Duration
	// coolDown follows such a stop. A sandbox that starts sooner runs no logon command.
	coolDown time.Duration
	// command bounds a run of the CLI, start aside, and stop a whole stop.
	command, stop time.Duration
}

// Backend is the "wsb" runtime.
type Backend struct {
	host Host
	timing

	mu sync.Mutex
	// cliVersion is set once the CLI has answered.
	cliVersion string
	// taken is true while Windows' one sandbox is ours.
	taken     bool
	notBefore time.Time
}

var _ hypervisor.Backend = (*Backend)(nil)

// NewOn returns a back end that works through host.
func NewOn(host Host) *Backend {
	return &Backend{host: host, timing: timing{
		look: 250 * time.Millisecond, list: 10 * time.Second, powerOff: 5 * time.Second, coolDown: 5 * time.Second,
		command: 20 * time.Second, stop: time.Minute,
	}}
}

// Name returns "wsb".
func (*Backend) Name() string { return "wsb" }

// Probe looks for Windows Sandbox.
func (b *Backend) Probe(ctx context.Context) hypervisor.Status {
	status := hypervisor.Status{Supplies: hypervisor.Windows}
	found, facts := b.host.Installation(), b.host.Facts()
	if found.Classic == "" || !facts.Hypervisor {
		obstacle := cmp.Or(facts.Diagnose(winhost.Sandbox), &winhost.Obstacle{
			Detail: "Windows Sandbox is turned on, but its program is missing.", Hint: "Turn the feature off and on again, and restart.",
		})
		status.Detail, status.Hint = obstacle.Detail, obstacle.Hint
		return status
	}
	status.Accelerators = []hypervisor.Accelerator{{Name: accelerator, HardwareIsolated: true}}
	status.Version = fmt.Sprintf("Windows build %d, wsb %s", facts.Build, cmp.Or(b.askCLI(ctx, found), "not available"))
	return status
}

// askCLI returns the CLI's version, or "" if it does not work. Its alias is there
// before Windows has fetched the program, which it does when Sandbox first opens.
func (b *Backend) askCLI(ctx context.Context, found Installation) string {
	b.mu.Lock()
	version := b.cliVersion
	b.mu.Unlock()
	if found.CLI == "" {
		return ""
	}
	if version != "" {
		return version
	}
	ctx, cancel := context.WithTimeout(ctx, b.command)
	defer cancel()
	output, err := b.host.Run(ctx, found.CLI, "--version")
	if err != nil {
		return ""
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cliVersion = fmt.Sprintf("%.80s", strings.TrimSpace(string(output)))
	return b.cliVersion
}

// Scratch makes no disk: Windows keeps the sandbox's, and discards it at the end.
func (*Backend) Scratch(context.Context, string, int64) (string, error) { return "", nil }

var (
	errOneOnly  = errors.New("one instance only")
	errOursRuns = &hypervisor.Failure{
		Busy: true, Detail: "Windows runs one Windows Sandbox at a time, and Belljar already has one.",
		Hint: "Delete that sandbox first, or use the linux image.", Cause: errOneOnly,
	}
	errUsersRuns = &hypervisor.Failure{
		Busy: true, Detail: "Windows runs one Windows Sandbox at a time, and one that Belljar did not start is open.",
		Hint: "Close it and try again. Belljar never uses or stops it.", Cause: errOneOnly,
	}
)

// Start starts the sandbox and opens its window, without which nobody logs on.
func (b *Backend) Start(ctx context.Context, spec hypervisor.Spec) (hypervisor.Machine, error) {
	if spec.OS != hypervisor.Windows || spec.Agent == nil {
		return nil, errors.New("Windows Sandbox boots no image")
	}
	if err := b.take(ctx); err != nil {
		return nil, err
	}
	found := b.host.Installation()
	s := &sandbox{Backend: b, dir: spec.Dir, record: record{Version: recordVersion, CLI: b.askCLI(ctx, found) != ""}}
	m, err := s.start(ctx, found, spec)
	if err != nil {
		b.release()
		return nil, err
	}
	return m, nil
}

func (b *Backend) take(ctx context.Context) error {
	b.mu.Lock()
	taken, wait := b.taken, time.Until(b.notBefore)
	b.taken = true
	b.mu.Unlock()
	if taken {
		return errOursRuns
	}
	if !sleep(ctx, wait) {
		b.release()
		return context.Cause(ctx)
	}
	return nil
}

func (b *Backend) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.taken = false
}

// Reap stops the sandboxes that are on record. Windows does not end one with the
// process that started it.
func (b *Backend) Reap(ctx context.Context, owner string) error {
	entries, err := os.ReadDir(owner)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() }) {
		s := &sandbox{Backend: b, dir: filepath.Join(owner, entry.Name())}
		found, failure := s.load()
		if found {
			failure = s.end(ctx)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// sleep reports whether the period passed before ctx ended.
func sleep(ctx context.Context, period time.Duration) bool {
	select {
	case <-time.After(period):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
