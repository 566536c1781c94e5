//go:build guest && linux && amd64

package wsb

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/selftest"
	"belljar/e2e/rig"
	"belljar/hypervisor/conformance"
)

// notForWindowsSandbox are the cases of the suite that Windows would skip too.
var notForWindowsSandbox = []string{
	"has the processors and memory asked for", "has no host mount", "pauses and resumes", "keeps and grows the scratch disk",
	"saves its memory and goes on from it", "is copied into a machine that is apart from it",
}

func TestConformance(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, daemon.Program, "selftest", "--runtime", "wsb", "--json", "-o", filepath.Join(t.TempDir(), "report"))
	var notes strings.Builder
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = slices.Clone(daemon.Env), &notes, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	asBelljar(cmd)
	output, err := cmd.Output()
	var report selftest.Report
	if json.Unmarshal(output, &report) != nil || len(report.Runtimes) != 1 || len(report.Runtimes[0].Cases) == 0 {
		t.Fatalf("%v: %s\n%s", err, output, &notes)
	}
	for _, c := range report.Runtimes[0].Cases {
		t.Logf("%s %s (%d ms) %s", c.Outcome, c.Name, c.TookMS, c.Detail)
		want := conformance.Passed
		if slices.Contains(notForWindowsSandbox, c.Name) {
			want = conformance.Skipped
		}
		if c.Outcome != want {
			t.Errorf("%s: %s", c.Name, c.Outcome)
		}
	}
}

func TestASandbox(t *testing.T) {
	_, err := daemon.Owner.SetSecret(t.Context(), "token", client.SecretRequest{Value: secret, Hosts: []string{"example.com"}, Env: "TOKEN"})
	check(t, err)
	sandbox, err := daemon.Owner.Create(t.Context(), client.CreateRequest{
		Image: " Windows", Agents: true, Network: network(), Secrets: []string{"token"},
		Env: map[string]string{"GREETING": "grüß dich", "ComSpec": `C:\users\user\probe.exe`},
	})
	check(t, err)
	defer func() { check(t, daemon.Owner.Delete(t.Context(), sandbox.ID)) }()
	if got := fmt.Sprintln(sandbox.Runtime, sandbox.OS, sandbox.MemoryMB, sandbox.Screen, sandbox.Capabilities); got != "wsb windows 4096 {1024 768} []\n" {
		t.Errorf("it is %s", got)
	}
	g := guest{t, t.Context(), sandbox.ID}
	probe, err := os.ReadFile(filepath.Join(dir, "probe.exe"))
	check(t, err)
	g.put("probe.exe", string(probe))

	g.run("notepad", notepad)
	g.run("clipboard", clipboard)
	g.run("commands", commands)
	g.run("jobs", jobs)
	g.run("terminal", terminal)
	g.run("files", files)
	g.run("gate", gate)
	g.run("folders", folders)
	g.run("takeover", takeover)
	g.run("refusals", refusals)
	g.run("closing the window", closing)
}

func refusals(g guest) {
	_, err := daemon.Agent.Create(g.Context(), client.CreateRequest{Image: "windows"})
	fails(g, err, "no_capacity", "one Windows Sandbox at a time")
	_, err = daemon.Agent.Create(g.Context(), client.CreateRequest{Image: "windows", Persistent: new(true)})
	fails(g, err, "invalid", "cannot be persistent")
	_, err = daemon.Agent.Create(g.Context(), client.CreateRequest{Image: "linux", Runtime: "wsb"})
	fails(g, err, "invalid_placement", "linux")
	_, err = daemon.Agent.Restart(g.Context(), g.id)
	fails(g, err, "unsupported", "cannot be started again")
	_, err = daemon.Agent.Suspend(g.Context(), g.id)
	fails(g, err, "unsupported", "cannot suspend")
	_, err = daemon.Agent.SetLifetime(g.Context(), g.id, client.LifetimeRequest{LifetimeS: 1, OnExpire: "suspend"})
	g.check(err)
	if time.Sleep(2500 * time.Millisecond); strings.Contains(daemon.Log(), "expire") {
		g.Error("it tried to suspend a sandbox that cannot be")
	}
	g.prints("echo still here", "still here")
}

func closing(g guest) {
	g.check(syscall.Kill(daemon.PID(), syscall.SIGUSR1))
	rig.Eventually(g, patience, func() error {
		s, err := daemon.Owner.Get(g.Context(), g.id)
		if err == nil && (s.Phase != client.Stopped || !strings.Contains(s.StopReason, "window was closed") || !strings.Contains(s.StopReason, "files are gone")) {
			return fmt.Errorf("it is %s: %s", s.Phase, s.StopReason)
		}
		return err
	})
	if left, _ := filepath.Glob(filepath.Join(daemon.Home, "sandboxes", "*", "wsb*")); len(left) > 0 {
		g.Errorf("left behind: %v", left)
	}
	_, err := daemon.Agent.Resume(g.Context(), g.id)
	fails(g, err, "unsupported", "cannot be started again")
	changes, err := daemon.Owner.Changes(g.Context(), g.id)
	if g.check(err); len(changes.Changes) != 0 || !strings.Contains(fmt.Sprint(changes.Downloads), "unasked") {
		g.Errorf("what waits for review is %+v", *changes)
	}
}

func TestASandboxWithAnAdapterNeverBecomesReady(t *testing.T) {
	if tun, err := os.OpenFile("/dev/net/tun", os.O_RDWR, 0); err != nil || tun.Close() != nil {
		t.Skipf("no adapter can be made here: %v", err)
	}
	check(t, os.WriteFile(filepath.Join(dir, networkFile), nil, 0o600))
	defer os.Remove(filepath.Join(dir, networkFile))
	_, err := daemon.Agent.Create(t.Context(), client.CreateRequest{Image: "windows"})
	fails(t, err, "guest_failed", "has a network adapter")
}
