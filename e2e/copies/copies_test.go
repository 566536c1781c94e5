//go:build guest && linux

// Package copies tests checkpoints, forks, rollback and suspend to disk on real guests.
package copies

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/e2e/rig"
)

// scene is one persistent sandbox, "source", with a window, a folder, a secret and a site.
type scene struct {
	*rig.Rig
	*testing.T
	folder  string
	network client.Network
}

func TestCopiesOfOneSandbox(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	defer site.Close()
	s := scene{Rig: rig.Start(t, rig.Options{}), T: t, folder: filepath.Join(t.TempDir(), "Taxes")}
	s.network = client.Network{Allow: []string{"a.test"}, Hosts: map[string]string{"a.test:80": site.Listener.Addr().String()}}
	s.start()
	for _, step := range []func(scene){
		scene.eachCopyIsItsOwn, scene.rollsBack, scene.suspends, scene.travels, scene.twentyForks, scene.fullDisk, scene.killed, scene.sharesLate, scene.outlivesTheDaemon,
	} {
		began := time.Now()
		step(s)
		t.Log("a step took", time.Since(began).Round(time.Millisecond))
	}
}

func must[T any](value T, err error) func(require.TestingT) T {
	return func(t require.TestingT) T {
		require.NoError(t, err)
		return value
	}
}

func (s scene) start() {
	require.NoError(s, os.Mkdir(s.folder, 0o700))
	s.onHost("notes.txt", "first")
	must(s.Owner.SetSecret(s.Context(), "api", client.SecretRequest{Value: "a-value-of-some-length", Hosts: []string{"a.test"}, Env: "API"}))(s)
	ctx, cancel := context.WithTimeout(s.Context(), rig.BootTimeout)
	defer cancel()
	must(s.Owner.Create(ctx, client.CreateRequest{
		Name: "source", Persistent: new(true), Agents: true, Network: &s.network, Secrets: []string{"api"}, Folders: []client.Folder{{Path: s.folder}},
	}))(s)
	s.sh("source", "echo first > ~/on-disk; echo first > /tmp/in-memory")
	must(s.Agent.ExecBackground(ctx, "source", client.ExecRequest{Command: `echo $$ > /tmp/pid; exec sleep 9999`}))(s)
	must(s.Agent.Act(ctx, "source", client.ActionsRequest{Actions: []client.Action{{Type: "open", Target: "~/on-disk"}}}))(s)
	rig.Eventually(s.T, time.Minute, func() error {
		if !s.hasWindow("source") {
			return errors.New("the editor has no window")
		}
		return nil
	})
	base := must(s.Agent.CreateCheckpoint(ctx, "source", client.CheckpointRequest{Name: "base"}))(s)
	s.Logf("%+v", *base)
	require.True(s, base.Memory)
	require.Less(s, base.Bytes, int64(base.MemoryMB)<<20/2)
}

func (s scene) sh(ref, command string) string {
	s.Helper()
	return strings.Join(strings.Fields(s.Rig.Run(s.T, ref, command)), " ")
}

func (s scene) onHost(name, text string) {
	require.NoError(s, os.WriteFile(filepath.Join(s.folder, name), []byte(text+"\n"), 0o600))
}

func (s scene) hasWindow(ref string) bool {
	return slices.ContainsFunc(must(s.Owner.Windows(s.Context(), ref))(s).Windows, func(w client.Window) bool { return strings.Contains(w.Title, "on-disk") })
}

// runsOn checks that a guest has the window, the program and the files of the checkpoint.
func (s scene) runsOn(ref string) {
	s.Helper()
	require.Equal(s, "first first sleep", s.sh(ref, "cat ~/on-disk /tmp/in-memory /proc/$(cat /tmp/pid)/comm"))
	require.True(s, s.hasWindow(ref))
}

func (s scene) reaches(ref string) bool {
	return strings.HasPrefix(s.sh(ref, "curl -sm 10 http://a.test/ || true"), "reached")
}

func (s scene) changes(ref string) (paths []string) {
	for _, c := range must(s.Owner.Changes(s.Context(), ref))(s).Changes {
		paths = append(paths, c.Path)
	}
	return paths
}

func (s scene) remove(refs ...string) {
	for _, ref := range refs {
		require.NoError(s, s.Owner.Delete(s.Context(), ref))
	}
}

func (s scene) cli(args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), s.Program, args...)
	cmd.Env = s.Env
	out, err := cmd.CombinedOutput()
	require.NoError(s, err, "%s", out)
	s.Logf("$ belljar %s\n%s", strings.Join(args, " "), out)
	return string(out)
}

// machines counts the daemon's QEMU processes.
func (s scene) machines() int {
	out, _ := exec.Command("ps", "-o", "comm=", "--ppid", strconv.Itoa(s.PID())).Output() // It fails if there are none.
	return strings.Count(string(out), "qemu")
}

func (s scene) eachCopyIsItsOwn() {
	time.Sleep(3 * time.Second) // The checkpoint's clock falls behind by this much.
	require.Contains(s, s.cli("fork", "base", "-n", "2", "--name", "f"), "f-2 is ready")
	var random []string
	for _, ref := range []string{"f-1", "f-2", "source"} {
		before := time.Now()
		var second float64
		var bytes string
		must(fmt.Sscan(s.sh(ref, "date +%s.%N; head -c 16 /dev/urandom | base64"), &second, &bytes))(s)
		require.WithinRange(s, time.UnixMilli(int64(second*1000)), before.Add(-2*time.Second), time.Now().Add(2*time.Second))
		require.NotContains(s, random, bytes)
		random = append(random, bytes)
		s.runsOn(ref)
	}
	s.sh("f-1", "echo mine > ~/on-disk; echo mine > /tmp/in-memory; echo mine > ~/Shared/Taxes/notes.txt; sync")
	s.runsOn("f-2")
	s.runsOn("source")
	require.Equal(s, []string{"Taxes/notes.txt"}, s.changes("f-1"))
	require.Empty(s, s.changes("source"))
	require.True(s, s.reaches("f-1"))
	// The program that was running holds a placeholder that is good in the copy.
	s.sh("f-2", `test -n "$API" && grep -qz "^API=$API" /proc/$(cat /tmp/pid)/environ`)

	must(s.Owner.SetNetwork(s.Context(), "source", client.Network{Hosts: s.network.Hosts}))(s)
	must(s.Owner.RevokeSecret(s.Context(), "source", "api"))(s)
	live := must(s.Agent.Create(s.Context(), client.CreateRequest{From: "source"}))(s)
	late := must(s.Agent.Create(s.Context(), client.CreateRequest{From: "base"}))(s)
	for _, copied := range []*client.Sandbox{live, late} {
		s.runsOn(copied.ID)
		require.False(s, s.reaches(copied.ID))
		require.Empty(s, copied.Secrets)
		s.sh(copied.ID, `test -z "$API"`)
	}
	s.remove("f-1", "f-2", live.ID, late.ID)
}

func (s scene) rollsBack() {
	s.onHost("notes.txt", "the user's later edit")
	must(s.Owner.RefreshFolders(s.Context(), "source", nil))(s)
	s.sh("source", "echo second > ~/on-disk; echo second > /tmp/in-memory; kill $(cat /tmp/pid); echo work > ~/Shared/Taxes/report.txt")
	require.Contains(s, s.cli("rollback", "base"), "source is back at base")
	s.runsOn("source")
	require.Equal(s, "first", s.sh("source", "cat ~/Shared/Taxes/*"))
	require.False(s, s.reaches("source"))
	require.Equal(s, []string{"Taxes (before rollback 1)/report.txt"}, s.changes("source"))
	s.cli("review", "source")
}

// An agent must not get at the host's files as they are now by going back.
func (s scene) sharesLate() {
	late := filepath.Join(s.TempDir(), "Late")
	require.NoError(s, os.Mkdir(late, 0o700))
	s.cli("share", "source", late)
	_, err := s.Agent.Rollback(s.Context(), "source", "base")
	require.True(s, client.IsCode(err, client.CodeForbidden), "%v", err)
	fork := must(s.Agent.Create(s.Context(), client.CreateRequest{From: "base"}))(s)
	require.Equal(s, "Taxes", s.sh(fork.ID, "ls ~/Shared"))
	s.remove(fork.ID)
	must(s.Owner.Rollback(s.Context(), "source", "base"))(s)
	require.Equal(s, "Late Taxes", s.sh("source", "ls ~/Shared"))
}

func (s scene) suspends() {
	s.sh("source", "echo last > ~/Shared/Taxes/last.txt")
	saved := must(s.Agent.Suspend(s.Context(), "source"))(s)
	require.True(s, saved.Phase == client.Ready && saved.Suspended && saved.Saved, "%+v", *saved)
	require.Zero(s, s.machines())
	require.Contains(s, s.changes("source"), "Taxes/last.txt")

	asleep := must(s.Agent.Create(s.Context(), client.CreateRequest{From: "source"}))(s)
	s.runsOn(asleep.ID)
	require.Equal(s, []string{"Taxes/last.txt"}, s.changes(asleep.ID))
	s.remove(asleep.ID)
	require.False(s, must(s.Agent.Resume(s.Context(), "source"))(s).Suspended)
	s.runsOn("source")
}

func (s scene) travels() {
	shared := s.TempDir()
	s.cli("checkpoint", "export", "base", shared)
	require.Contains(s, s.cli("checkpoint", "import", shared), "Skipped base.checkpoint")
	s.cli("checkpoint", "import", shared, "--name", "visitor")
	require.Contains(s, s.cli("checkpoint", "ls"), "source (imported)")
	visitor := must(s.Owner.Create(s.Context(), client.CreateRequest{From: "visitor"}))(s)
	s.cli("checkpoint", "rm", "visitor")
	s.runsOn(visitor.ID)
	require.Empty(s, visitor.Folders)
	require.Empty(s, visitor.Network.Hosts)
	s.remove(visitor.ID)
}

func (s scene) twentyForks() {
	began := time.Now()
	list := must(s.Owner.ForkCheckpoint(s.Context(), "base", client.ForkRequest{Count: 20}, nil))(s)
	s.T.Log("20 forks took", time.Since(began).Round(time.Millisecond))
	require.Len(s, list.Forks, 20)
	for _, fork := range list.Forks {
		require.NoError(s, fork.Err())
		must(s.Owner.Screenshot(s.Context(), fork.Sandbox.ID, client.ScreenshotOptions{}))(s)
		require.Equal(s, "first", s.sh(fork.Sandbox.ID, "cat /tmp/in-memory"))
	}
	require.Equal(s, 21, s.machines())
	for _, fork := range list.Forks {
		s.remove(fork.Sandbox.ID)
	}
}

func (s scene) onlyBaseIsListed() {
	s.Helper()
	list := must(s.Owner.Checkpoints(s.Context(), ""))(s)
	require.Len(s, list.Checkpoints, 1)
	require.Empty(s, list.Warnings)
	require.Len(s, s.checkpointFiles(""), 1)
}

func (s scene) checkpointFiles(pattern string) []string {
	return must(filepath.Glob(filepath.Join(home.Home(s.Home).Checkpoints(), "cp_*", pattern)))(s)
}

// fullDisk gives new checkpoints a volume that is too small for one.
func (s scene) fullDisk() {
	s.Set(s.T, "capacity.disk_reserve_mb", 0) // Or it would be refused before QEMU writes.
	dir := home.Home(s.Home).Checkpoints()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=48m"); err != nil {
		s.Logf("a full disk is not tested, as no small volume can be mounted: %v", err)
		return
	}
	_, err := s.Agent.CreateCheckpoint(s.Context(), "source", client.CheckpointRequest{})
	left := s.checkpointFiles("")
	require.NoError(s, syscall.Unmount(dir, syscall.MNT_DETACH))
	require.True(s, client.IsCode(err, client.CodeNoCapacity), "%v", err)
	require.ErrorContains(s, err, "disk is full")
	require.Empty(s, left)
	s.onlyBaseIsListed()
	s.runsOn("source")
}

// killed ends the daemon while QEMU writes a checkpoint's memory.
func (s scene) killed() {
	go func(c *client.Client) { _, _ = c.CreateCheckpoint(s.Context(), "source", client.CheckpointRequest{}) }(s.Agent)
	for end := time.Now().Add(time.Minute); len(s.checkpointFiles("machine/memory.img")) < 2; time.Sleep(time.Millisecond) {
		require.True(s, time.Now().Before(end))
	}
	s.Kill()
	s.Restart(s.T)
	s.onlyBaseIsListed()
	require.Equal(s, client.Stopped, must(s.Agent.Get(s.Context(), "source"))(s).Phase)
	must(s.Agent.Rollback(s.Context(), "source", "base"))(s)
	s.runsOn("source")
}

func (s scene) outlivesTheDaemon() {
	s.Restart(s.T)
	require.True(s, must(s.Agent.Get(s.Context(), "source"))(s).Saved)
	resumed := must(s.Agent.Resume(s.Context(), "source"))(s)
	require.Empty(s, resumed.Notice)
	s.runsOn("source")

	s.sh("source", "echo kept > ~/unsynced")
	must(s.Agent.Suspend(s.Context(), "source"))(s)
	require.NoError(s, os.WriteFile(filepath.Join(home.Home(s.Home).Sandboxes(), resumed.ID, "memory", "devices.bin"), []byte("of another QEMU"), 0o600))
	require.Contains(s, s.cli("resume", "source"), "could not be restored")
	require.Equal(s, "first kept", s.sh("source", "cat ~/on-disk ~/unsynced; test ! -e /tmp/in-memory"))
}
