//go:build guest && linux

package lifecycle

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// findAgent leaves the guest agent's process and its stream's descriptor in pid and fd.
const findAgent = `
import ctypes, glob, os, signal, time
def target(path):
    try:
        return os.readlink(path)
    except OSError:
        return ""
path = next(p for p in glob.glob("/proc/[0-9]*/fd/*") if target(p).startswith("/dev/vport"))
pid, fd = int(path.split("/")[2]), int(path.split("/")[4])
`

const hangAgent = findAgent + `os.kill(pid, signal.SIGSTOP)`

const sendRubbish = findAgent + `
PIDFD_GETFD = 438
stream = ctypes.CDLL(None).syscall(PIDFD_GETFD, os.pidfd_open(pid), fd, 0)
assert stream >= 0
while True:
    try:
        os.write(stream, os.urandom(4096))
    except BlockingIOError:
        time.sleep(0.01)
`

// victim is a sandbox to which things are done.
type victim struct {
	*rig.Rig
	id string
}

func TestAFaultHarmsOneSandboxAlone(t *testing.T) {
	r := rig.Start(t, rig.Options{})
	bystander := must(r.Owner.CreateAsync(t.Context(), small("bystander")))(t).ID
	r.Set(t, "hang_timeout_s", 20)
	v := victim{r, r.Sandbox(t, small("victim")).ID}
	await(t, r.Owner, bystander, inPhase(client.Ready))
	boot := r.Run(t, bystander, "cat /proc/sys/kernel/random/boot_id")

	for _, fault := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"a full guest disk", v.fillDisk},
		{"a fork bomb", v.forkBomb},
		{"a killed machine", v.kill},
		{"a hung guest", func(t *testing.T) { v.sabotage(t, hangAgent, "stopped answering") }},
		{"rubbish on the stream", func(t *testing.T) { v.sabotage(t, sendRubbish, "") }},
		{"a full host disk", v.fillHostDisk},
	} {
		t.Run(fault.name, func(t *testing.T) {
			must(r.Owner.Resume(t.Context(), v.id))(t)
			fault.run(t)
			if r.Run(t, bystander, "cat /proc/sys/kernel/random/boot_id") != boot {
				t.Error("the other sandbox was restarted")
			}
			must(r.Owner.Screenshot(t.Context(), bystander, client.ScreenshotOptions{}))(t)
		})
	}
}

// stopsWith checks that the sandbox stops, says why, and leaves no process.
func (v victim) stopsWith(t *testing.T, words string) {
	t.Helper()
	s := await(t, v.Owner, v.id, inPhase(client.Stopped))
	t.Log(s.StopReason)
	if !s.Failed || s.StopReason == "" || !strings.Contains(s.StopReason, words) || machines(folder(v.Home, v.id)) != nil {
		t.Errorf("got %+v, want the reason %q and no process", *s, words)
	}
	refused(t, errorOf(v.Agent.Screenshot(t.Context(), v.id, client.ScreenshotOptions{})), client.CodeGuestFailed, s.StopReason)
}

func (v victim) kill(t *testing.T) {
	ended := longCall(t, v.Rig, v.Agent, v.id)
	killMachine(t, v.Rig, v.id)
	refused(t, ended(), client.CodeGuestFailed, "killed")
	v.stopsWith(t, "killed")
}

func (v victim) sabotage(t *testing.T, script, words string) {
	result, err := v.Owner.Exec(t.Context(), v.id, client.ExecRequest{Argv: []string{"python3", "-c", script}, Root: true})
	if err == nil && result.ExitCode != 0 {
		t.Fatalf("the script failed: %+v", *result)
	}
	if err != nil {
		refused(t, err, client.CodeGuestFailed, words)
	}
	v.stopsWith(t, words)
}

func (v victim) fillDisk(t *testing.T) {
	v.Run(t, v.id, "fallocate -l $(($(df -B1 --output=avail ~ | tail -1) - 8000000)) ~/ballast; ! cat /dev/zero > ~/rest")
	err := v.Agent.WriteFile(t.Context(), v.id, "~/more", bytes.NewReader(make([]byte, 4<<20)))
	if err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
	must(v.Agent.Screenshot(t.Context(), v.id, client.ScreenshotOptions{}))(t)
	v.Run(t, v.id, "rm ~/ballast ~/rest")
	check(t, v.Agent.WriteFile(t.Context(), v.id, "~/more", bytes.NewReader(make([]byte, 4<<20))))
}

// forkBomb accepts either clear end: the time-out clears it away, or the guest
// is stopped with a reason.
func (v victim) forkBomb(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	v.Run(t, v.id, "ln -s /bin/bash ~/bomb") // This name tells it from other shells.
	result, err := v.Agent.Exec(ctx, v.id, client.ExecRequest{
		Argv: []string{"/home/user/bomb", "-c", "b() { b | b & }; b 2>/dev/null; while :; do read -t 1 <> <(:); done"}, TimeoutS: new(8.0),
	})
	if err != nil {
		refused(t, err, client.CodeGuestFailed, "")
		v.stopsWith(t, "")
		return
	}
	if !result.TimedOut {
		t.Errorf("it ended by itself, with %d", result.ExitCode)
	}
	rig.Eventually(t, time.Minute, func() error {
		result, err := v.Agent.Exec(ctx, v.id, client.ExecRequest{Command: "! grep -qx bomb /proc/[0-9]*/comm"})
		if err == nil && result.ExitCode != 0 {
			return fmt.Errorf("the bomb still runs: %+v", *result)
		}
		return err
	})
}

// fillHostDisk gives the sandbox a small volume of its own, with a new disk on it.
func (v victim) fillHostDisk(t *testing.T) {
	dir := folder(v.Home, v.id)
	if os.Geteuid() != 0 {
		t.Skip("only root can mount a small volume")
	}
	v.kill(t)
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=96m"); err != nil {
		t.Skipf("a small volume cannot be mounted: %v", err)
	}
	defer func() { check(t, syscall.Unmount(dir, syscall.MNT_DETACH)) }()
	must(v.Owner.Resume(t.Context(), v.id))(t)
	check(t, v.Agent.WriteFile(t.Context(), v.id, "~/work.txt", strings.NewReader("kept")))
	_, err := v.Agent.Exec(t.Context(), v.id, client.ExecRequest{Command: "yes | head -c 200M > ~/big; sync"})
	if err == nil || !strings.Contains(err.Error(), "disk is full") {
		t.Errorf("got %v", err)
	}
	v.stopsWith(t, "disk is full")

	check(t, syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, "size=400m"))
	must(v.Owner.Resume(t.Context(), v.id))(t)
	v.Run(t, v.id, "grep -x kept ~/work.txt")
}
