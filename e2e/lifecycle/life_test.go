//go:build guest && linux

package lifecycle

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestOneSandboxFromCreateToDelete(t *testing.T) {
	r := rig.Start(t, rig.Options{
		Config:  "[default]\nmemory_mb = 600\ndisk_gb = 7\ncpus = 3\n",
		Prepare: func(cmd *exec.Cmd) { cmd.Env = append(cmd.Env, "BELLJAR_DEFAULT_DISK_GB=1", "BELLJAR_DEFAULT_CPUS=4") },
	})
	events := must(r.Owner.Events(t.Context()))(t)
	s := must(r.Owner.Create(t.Context(), client.CreateRequest{
		CPUs: 1, Screen: &client.Screen{Width: 1024, Height: 600}, Env: map[string]string{"CITY": "Łódź-private"},
	}))(t)
	if s.Name == "" || s.Phase != client.Ready || s.CPUs != 1 || s.DiskGB != 1 || s.MemoryMB != 600 || s.IdleS != 1800 ||
		s.ImageDigest == "" || s.HardwareIsolated != (s.Accelerator != "tcg") {
		t.Errorf("got %+v", *s)
	}
	if shot := must(r.Owner.Screenshot(t.Context(), s.Name, client.ScreenshotOptions{}))(t); shot.Width != 1024 || shot.Height != 600 {
		t.Errorf("the screen is %d by %d", shot.Width, shot.Height)
	}
	for _, step := range []struct {
		name string
		run  func(*testing.T, *rig.Rig, string)
	}{
		{"progress", func(t *testing.T, _ *rig.Rig, _ string) { checkProgress(t, events) }},
		{"closing it to agents", closeToAgents},
		{"suspend", suspendAndResume},
		{"resize", resize},
		{"a slow upload", slowUpload},
		{"the log", checkLog},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, r, s.ID) })
	}
	ended := longCall(t, r, r.Owner, s.ID)
	check(t, r.Owner.Delete(t.Context(), s.ID))
	nothingLeft(t, r.Home)
	refused(t, ended(), client.CodeCancelled, "deleted")
}

func checkProgress(t *testing.T, events *client.EventStream) {
	var phases []client.Phase
	var percents []int
	for !slices.Contains(phases, client.Ready) {
		s := must(events.Next())(t).Sandbox
		if phases = append(phases, s.Phase); s.Progress != nil {
			percents = append(percents, s.Progress.Percent)
		}
	}
	if phases = slices.Compact(phases); !slices.Equal(phases, []client.Phase{client.Provisioning, client.Starting, client.Ready}) || len(percents) < 4 || !slices.IsSorted(percents) {
		t.Errorf("it went through %v and %v", phases, percents)
	}
}

func closeToAgents(t *testing.T, r *rig.Rig, id string) {
	refused(t, errorOf(r.Agent.Get(t.Context(), id)), client.CodeNotFound, "")
	must(r.Owner.Update(t.Context(), id, client.UpdateRequest{Agents: new(true)}))(t)
	token := must(r.Owner.CreateToken(t.Context(), client.TokenRequest{Name: "second"}))(t)
	first, second := longCall(t, r, r.Agent, id), longCall(t, r, client.New(r.URL, token.Token), id)
	check(t, r.Owner.DeleteToken(t.Context(), "second"))
	refused(t, second(), client.CodeUnauthorized, "deleted")
	must(r.Owner.Update(t.Context(), id, client.UpdateRequest{Agents: new(false)}))(t)
	refused(t, first(), client.CodeNotFound, "closed")
}

func suspendAndResume(t *testing.T, r *rig.Rig, id string) {
	r.Run(t, id, "echo kept > /tmp/in-memory")
	ended := longCall(t, r, r.Owner, id)
	for range 2 {
		if s := must(r.Owner.Suspend(t.Context(), id))(t); !s.Suspended || s.Phase != client.Ready {
			t.Errorf("got %+v", *s)
		}
	}
	refused(t, ended(), client.CodeNotReady, "suspended")
	refused(t, errorOf(r.Owner.Screenshot(t.Context(), id, client.ScreenshotOptions{})), client.CodeNotReady, "belljar resume")
	time.Sleep(5 * time.Second) // The guest's clock falls behind by this much.
	if must(r.Owner.Resume(t.Context(), id))(t).Suspended {
		t.Error("it is still suspended")
	}
	before := time.Now()
	guest := time.Unix(0, must(strconv.ParseInt(strings.TrimSpace(r.Run(t, id, "date +%s%N")), 10, 64))(t))
	if guest.Before(before.Add(-2*time.Second)) || guest.After(time.Now().Add(2*time.Second)) {
		t.Errorf("the guest says %v at %v", guest, before)
	}
	r.Run(t, id, "grep kept /tmp/in-memory")
}

func resize(t *testing.T, r *rig.Rig, id string) {
	r.Run(t, id, "echo kept > ~/unsynced")
	pid := machineOf(t, r, id)
	refused(t, errorOf(r.Owner.Resize(t.Context(), id, client.ResizeRequest{MemoryMB: 1 << 30})), client.CodeNoCapacity, "memory")
	must(r.Owner.Resize(t.Context(), id, client.ResizeRequest{CPUs: 1}))(t)
	if machineOf(t, r, id) != pid {
		t.Error("a resize that changed nothing restarted the guest")
	}
	must(r.Owner.Suspend(t.Context(), id))(t)
	must(r.Owner.Resize(t.Context(), id, client.ResizeRequest{CPUs: 2, MemoryMB: 1024, DiskGB: 3}))(t)
	var cpus, memoryMB, diskMB int
	var file, city string
	must(fmt.Sscan(r.Run(t, id, `nproc; awk '/MemTotal/ {print int($2/1024)}' /proc/meminfo; df -m --output=size ~ | tail -1; cat ~/unsynced; echo "$CITY"`),
		&cpus, &memoryMB, &diskMB, &file, &city))(t)
	if cpus != 2 || memoryMB < 900 || diskMB < 2700 || file != "kept" || city != "Łódź-private" {
		t.Errorf("the guest has %d processors, %d MiB, a disk of %d MiB, %q and %q", cpus, memoryMB, diskMB, file, city)
	}
}

// slowUpload may take any time, so long as it never stalls.
func slowUpload(t *testing.T, r *rig.Rig, id string) {
	r.Set(t, "limits.request_stall_s", 2)
	upload := func(pauses ...time.Duration) error {
		body, feed := io.Pipe()
		defer body.Close()
		go func() {
			defer feed.Close()
			for _, pause := range pauses {
				_, _ = feed.Write([]byte("x")) // It fails only once the upload has.
				time.Sleep(pause)
			}
		}()
		return r.Owner.WriteFile(t.Context(), id, "~/slow", body)
	}
	check(t, upload(slices.Repeat([]time.Duration{300 * time.Millisecond}, 10)...))
	refused(t, upload(4*time.Second), client.CodeInvalid, "limits.request_stall_s")
	r.Run(t, id, "grep -x xxxxxxxxxx ~/slow")
}

func checkLog(t *testing.T, r *rig.Rig, id string) {
	ctx := t.Context()
	must(r.Owner.Act(ctx, id, client.ActionsRequest{Actions: []client.Action{{Type: "type", Text: "typed-private"}}}))(t)
	check(t, r.Owner.SetClipboard(ctx, id, "copied-private"))
	r.Run(t, id, "echo command-private")
	refused(t, errorOf(r.Owner.Act(ctx, id, client.ActionsRequest{Actions: []client.Action{{Type: "key", Keys: "key-private"}}})), client.CodeInvalid, "")
	_, _ = r.Owner.Exec(ctx, id, client.ExecRequest{Argv: []string{"missing-private"}})
	refused(t, errorOf(client.New(r.URL, "token-private").List(ctx)), client.CodeUnauthorized, "")
	_, ticket, _ := strings.Cut(must(r.Owner.ViewerLink(ctx, id, client.ViewerLinkRequest{}))(t).URL, "#ticket=")
	extra := must(r.Owner.CreateToken(ctx, client.TokenRequest{Name: "third"}))(t)
	for _, secret := range []string{"-private", r.OwnerToken, r.AgentToken, extra.Token, ticket} {
		if log := r.Log(); strings.Contains(log, secret) || !strings.Contains(log, id) {
			t.Errorf("the log holds %q, or lacks the sandbox", secret)
		}
	}
}

func TestExpiry(t *testing.T) {
	r, ctx := rig.Start(t, rig.Options{}), t.Context()
	req := small("brief")
	req.IdleS, req.OnExpire = new(2), "suspend"
	id := r.Sandbox(t, req).ID
	suspended := func(s *client.Sandbox) bool { return s.Suspended }

	// Either would fail, or never finish, in a sandbox that was suspended under it.
	r.Run(t, id, "sleep 4")
	must(r.Agent.ExecBackground(ctx, id, client.ExecRequest{Command: "sleep 6; touch /tmp/finished"}))(t)
	must(r.Agent.Suspend(ctx, id))(t)
	must(r.Agent.Resume(ctx, id))(t)
	await(t, r.Agent, id, suspended)
	must(r.Agent.Resume(ctx, id))(t)
	r.Run(t, id, "test -e /tmp/finished")

	// A lifetime does not wait for a command, and is spent once it has passed.
	ended := longCall(t, r, r.Agent, id)
	must(r.Agent.SetLifetime(ctx, id, client.LifetimeRequest{LifetimeS: 1}))(t)
	refused(t, ended(), client.CodeNotReady, "suspended")
	await(t, r.Agent, id, func(s *client.Sandbox) bool { return s.Suspended && s.ExpiresAt == nil })

	must(r.Agent.SetLifetime(ctx, id, client.LifetimeRequest{OnExpire: "delete"}))(t)
	time.Sleep(3 * time.Second) // A suspended sandbox is not idle.
	must(r.Agent.Resume(ctx, id))(t)
	killMachine(t, r, id)
	await(t, r.Agent, id, inPhase(client.Stopped))
	awaitGone(t, r.Agent, id)
	nothingLeft(t, r.Home)
}

func TestQuitKeepsOnlyPersistentSandboxes(t *testing.T) {
	r := rig.Start(t, rig.Options{})
	must(r.Agent.CreateAsync(t.Context(), small("passing")))(t)
	s := must(r.Boot(persistent("lasting")))(t)
	if s.IdleS != 0 {
		t.Errorf("idle_s is %d", s.IdleS)
	}
	r.Run(t, s.ID, "echo first > ~/unsynced")
	must(r.Agent.Restart(t.Context(), s.ID))(t)
	r.Run(t, s.ID, "echo second >> ~/unsynced")
	must(r.Agent.Suspend(t.Context(), s.ID))(t)
	waiting := background(func(ctx context.Context) error { return errorOf(r.Owner.Create(ctx, small("late"))) })
	rig.Eventually(t, patience, func() error { return errorOf(r.Owner.Get(t.Context(), "late")) })

	check(t, r.Quit())
	refused(t, waiting(), client.CodeCancelled, "Belljar quit")
	if ids, pids := folders(t, r.Home), machines(r.Home); !slices.Equal(ids, []string{s.ID}) || pids != nil {
		t.Errorf("the folders %v and the processes %v are left", ids, pids)
	}
	r.Restart(t)
	if got := must(r.Agent.Get(t.Context(), "lasting"))(t); got.Phase != client.Stopped || got.Failed || !strings.Contains(got.StopReason, "Belljar quit") || !got.Saved {
		t.Errorf("got %+v", *got)
	}
	must(r.Agent.Resume(t.Context(), "lasting"))(t)
	if got := r.Run(t, s.ID, "cat ~/unsynced"); got != "first\nsecond\n" {
		t.Errorf("the file holds %q", got)
	}
}
