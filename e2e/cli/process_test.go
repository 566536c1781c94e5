//go:build guest && unix

package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/creack/pty"

	"belljar/e2e/rig"
)

const patience = 3 * time.Minute

// output collects what a running program writes.
type output struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buf.String()
}

func (o *output) await(t *testing.T, text string) {
	t.Helper()
	eventually(t, text, func() (string, bool) { return o.String(), strings.Contains(o.String(), text) })
}

func eventually(t *testing.T, what string, look func() (seen string, ok bool)) {
	t.Helper()
	rig.Eventually(t, patience/3, func() error {
		if seen, ok := look(); !ok {
			return fmt.Errorf("waited for %q, and saw %q", what, seen)
		}
		return nil
	})
}

// process is one run of the real belljar program.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func belljar(t *testing.T, args ...string) *process {
	// Not the test's context, which has ended by the time of a clean-up.
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, daemon.Program, args...), t: t}
	// No test may open the user's browser.
	p.Env = slices.Concat(daemon.Env, []string{"DISPLAY=", "WAYLAND_DISPLAY=", "SSH_CONNECTION=test"})
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

func (p *process) withEnv(variables ...string) *process {
	p.Env = append(p.Env, variables...)
	return p
}

func (p *process) withInput(text string) *process {
	p.Stdin = strings.NewReader(text)
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	must(p.t, p.Start())
	return p
}

// onTerminal starts the program on a pty. All that it shows arrives in stdout.
func (p *process) onTerminal(cols, rows uint16) *os.File {
	p.t.Helper()
	p.Stdout, p.Stderr = nil, nil
	terminal, err := pty.StartWithSize(p.Cmd, &pty.Winsize{Cols: cols, Rows: rows})
	must(p.t, err)
	p.t.Cleanup(func() { _ = terminal.Close() })
	go func() { _, _ = terminal.WriteTo(&p.stdout) }()
	return terminal
}

// exits runs the program to its end, which must have that status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	if p.Process == nil {
		p.start()
	}
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		p.t.Fatalf("%q: %v, want status %d\n%s%s", p.Args[1:], err, status, &p.stdout, &p.stderr)
	}
	return p
}

// ok runs a command that must succeed, and returns its output.
func ok(t *testing.T, args ...string) string {
	t.Helper()
	return belljar(t, args...).exits(0).stdout.String()
}

func okJSON[T any](t *testing.T, args ...string) (v T) {
	t.Helper()
	p := belljar(t, append([]string{"--json"}, args...)...).exits(0)
	must(t, json.Unmarshal([]byte(p.stdout.String()), &v))
	equal(t, p.stderr.String(), "")
	return v
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}
