package rig

import (
	"context"
	"testing"
	"time"

	"belljar/app/client"
)

// BootTimeout allows for an emulated boot on a busy machine.
const BootTimeout = 5 * time.Minute

// Boot makes a ready sandbox with the agent token, which both clients can use.
func (r *Rig) Boot(req client.CreateRequest) (*client.Sandbox, error) {
	ctx, cancel := context.WithTimeout(context.Background(), BootTimeout)
	defer cancel()
	return r.Agent.Create(ctx, req)
}

// Sandbox is Boot for one test, at whose end the sandbox is deleted.
func (r *Rig) Sandbox(t testing.TB, req client.CreateRequest) *client.Sandbox {
	t.Helper()
	sandbox, err := r.Boot(req)
	if err != nil {
		t.Fatal(err)
	}
	// The test may have deleted it, or ended the daemon.
	t.Cleanup(func() { _ = r.Owner.Delete(context.Background(), sandbox.ID) })
	return sandbox
}

// Run runs a shell command that must succeed as the desktop user, and returns
// what it printed.
func (r *Rig) Run(t testing.TB, ref, command string) string {
	t.Helper()
	result, err := r.Owner.Exec(t.Context(), ref, client.ExecRequest{Command: command})
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	if result.ExitCode != 0 || result.TimedOut {
		t.Fatalf("%s: %+v", command, *result)
	}
	return result.Stdout
}

// Eventually calls check until it returns nil, and fails the test with its last
// error if that takes longer than timeout.
func Eventually(t testing.TB, timeout time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 300*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %v: %v", timeout, err)
		}
		time.Sleep(pause)
	}
}
