package saving

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
)

func TestASandboxThatIsSaved(t *testing.T) {
	s := newSite(t)
	s.set("capacity.memory_mb", 2048)
	s.box(client.CreateRequest{IdleS: new(600)})
	suspend := func() {
		saved := must(s.agent.Suspend(s.ctx, "box"))(s)
		require.True(t, saved.Phase == client.Ready && saved.Suspended && saved.Saved && saved.Notice == "", "%+v", *saved)
		require.Contains(t, saved.Capabilities, "pause")
	}
	suspend()
	suspend()
	s.refused(errorOf(s.agent.Exec(s.ctx, "box", client.ExecRequest{Command: "read"})), client.CodeNotReady, "belljar resume box")
	other := must(s.agent.Create(s.ctx, client.CreateRequest{}))(s)
	s.refused(errorOf(s.agent.Restart(s.ctx, "box")), client.CodeNoCapacity, "")
	require.NoError(t, s.agent.Delete(s.ctx, other.ID))
	must(s.agent.Resume(s.ctx, "box"))(s)
	require.Equal(t, "first first", s.words("box"))
	require.Contains(t, s.timeline("box"), "Suspended\nResumed")

	s.checkpoint(s.agent, "box", "base")
	suspend()
	require.True(t, must(s.agent.Resize(s.ctx, "box", client.ResizeRequest{CPUs: 2}))(s).Saved, "nothing changed")
	require.False(t, must(s.agent.Resize(s.ctx, "box", client.ResizeRequest{CPUs: 3, DiskGB: 30}))(s).Suspended)
	require.Equal(t, "none first", s.words("box"))
	back := must(s.agent.Rollback(s.ctx, "box", "base"))(s)
	require.Equal(t, []int{2, 20}, []int{back.CPUs, back.DiskGB})
	require.Equal(t, "first first", s.words("box"))
	suspend()
	must(s.agent.Restart(s.ctx, "box"))(s)
	require.Equal(t, "none first", s.words("box"))

	must(s.agent.SetLifetime(s.ctx, "box", client.LifetimeRequest{LifetimeS: 1, OnExpire: "suspend"}))(s)
	s.await("its expiry", func() bool { v := s.get("box"); return v.Saved && v.ExpiresAt == nil })
	must(s.agent.SetLifetime(s.ctx, "box", client.LifetimeRequest{LifetimeS: 1, OnExpire: "delete"}))(s)
	s.await("its deletion", func() bool { return len(s.glob("sandboxes/*")) == 0 })
}

// A program that resumes a sandbox if its phase is stopped must still find it so after a quit.
func TestASandboxThatWasSavedOnQuitIsAlsoStopped(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Persistent: new(true)})
	waits := func() {
		t.Helper()
		v := s.get("box")
		require.True(t, v.Phase == client.Stopped && v.Suspended && v.Saved && !v.Failed && v.Progress == nil, "%+v", *v)
		require.Contains(t, v.StopReason, "Belljar quit")
		s.refused(errorOf(s.agent.Exec(s.ctx, "box", client.ExecRequest{Command: "read"})), client.CodeNotReady, "belljar resume box")
	}
	s.quitAndStart()
	waits()
	image := s.glob("images/sha256-*")[0]
	require.NoError(t, os.Rename(image, s.home.Dir()+"/away"))
	require.Error(t, errorOf(s.agent.Resume(s.ctx, "box")))
	waits()
	require.NoError(t, os.Rename(s.home.Dir()+"/away", image))
	back := must(s.agent.Resume(s.ctx, "box"))(s)
	require.True(t, back.Phase == client.Ready && !back.Suspended && back.StopReason == "", "%+v", *back)
	require.Equal(t, "first first", s.words("box"))

	s.quitAndStart()
	resized := must(s.agent.Resize(s.ctx, "box", client.ResizeRequest{CPUs: 3}))(s)
	require.True(t, resized.Phase == client.Stopped && !resized.Suspended && !resized.Saved && resized.CPUs == 3, "%+v", *resized)
	require.Empty(t, s.glob("sandboxes/*/memory"))
	s.quitAndStart()
	require.False(t, s.get("box").Failed)
	must(s.agent.Resume(s.ctx, "box"))(s)
	require.Equal(t, "none first", s.words("box"))
}

func TestEachCopyHasItsOwnSecretAndTimeline(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Env: map[string]string{"A": "1", "B": "1"}, Labels: map[string]string{"team": "a"}})
	require.Equal(t, "box-cp1", s.checkpoint(s.agent, "box", "").Name)
	request := client.CreateRequest{From: " BOX-cp1 ", Env: map[string]string{"B": "2"}}
	copied := must(s.agent.Create(s.ctx, request, client.IdempotencyKey("k")))(s)
	require.True(t, copied.From == "box-cp1" && len(copied.Labels) == 0 && !copied.Agents, "%+v", *copied)
	m := s.exec(copied.ID, "second")
	require.Equal(t, map[string]string{"A": "1", "B": "2"}, m.Env)
	require.NotEqual(t, s.exec("box", "read").Secret, m.Secret)
	require.Equal(t, "first first", s.words("box"))
	require.Contains(t, s.timeline(copied.ID), "Forked from the checkpoint box-cp1")
	require.NotContains(t, s.timeline(copied.ID), "first")
	require.Contains(t, s.timeline("box"), "Forked the checkpoint box-cp1 as "+copied.Name)

	must(s.agent.Rollback(s.ctx, copied.ID, "box-cp1"))(s)
	require.Equal(t, "first first", s.words(copied.ID))
	require.Regexp(t, `(?s)second.*Rolled back to the checkpoint box-cp1`, s.timeline(copied.ID))
	require.NoError(t, s.agent.DeleteCheckpoint(s.ctx, "box-cp1"))
	require.Empty(t, s.glob("checkpoints/*/*"))
	require.Equal(t, copied.ID, must(s.agent.Create(s.ctx, request, client.IdempotencyKey("k")))(s).ID)
	require.Equal(t, "first first", s.words(copied.ID))
}

func TestARuntimeThatCannotSaveMemorySaysSo(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Runtime: "pauses", Persistent: new(true)})
	base := s.checkpoint(s.agent, "box", "base")
	require.False(t, base.Memory)
	require.Contains(t, base.Note, "only the disk")
	require.Equal(t, "first first", s.words("box"))
	s.exec("box", "second")
	for _, copied := range []*client.Sandbox{s.fork(s.agent, "base"), must(s.agent.Rollback(s.ctx, "box", "base"))(s)} {
		require.Contains(t, copied.Notice, "afresh")
		require.Equal(t, "none first", s.words(copied.ID))
	}
	paused := must(s.agent.Suspend(s.ctx, "box"))(s)
	require.True(t, paused.Suspended && !paused.Saved)
	require.Contains(t, paused.Notice, "cannot save memory")
	require.Empty(t, must(s.agent.Resume(s.ctx, "box"))(s).Notice)
	s.quitAndStart()
	require.Contains(t, s.checkpoint(s.agent, "box", "").Note, "was stopped")
	require.Equal(t, client.Stopped, s.get("box").Phase)
}

func TestPinningAndPruning(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{})
	for _, name := range []string{"a", "b", "c", "d"} {
		s.checkpoint(s.agent, "box", name)
	}
	must(s.agent.PinCheckpoint(s.ctx, "A", true))(s)
	s.refused(s.owner.DeleteCheckpoint(s.ctx, "a"), client.CodeConflict, "unpin")
	s.crash()
	for _, req := range []client.PruneRequest{{DryRun: true}, {OlderThanS: 3600}, {Sandbox: "another"}, {Keep: 3}} {
		must(s.owner.PruneCheckpoints(s.ctx, req))(s)
		require.Len(t, s.listed(s.owner), 4, "%+v", req)
	}
	require.Len(t, must(s.agent.PruneCheckpoints(s.ctx, client.PruneRequest{Sandbox: "box", Keep: 1}))(s).Deleted, 2)
	require.Equal(t, []string{"a", "d"}, s.listed(s.owner))
	must(s.owner.PruneCheckpoints(s.ctx, client.PruneRequest{}))(s)
	require.Len(t, s.glob("checkpoints/cp_*"), 1)
}

func TestBadRequests(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{})
	s.checkpoint(s.agent, "box", "base")
	s.checkpoint(s.agent, "box", "box")
	s.set("limits.checkpoints_per_token", 2)
	token := strings.TrimSpace(must(home.ReadText(s.home.AgentToken()))(t))
	for _, c := range []struct {
		path, body string
		status     int
	}{
		{"sandboxes/box/checkpoints", `{"name":"a b"}`, 422},
		{"sandboxes/box/checkpoints", `{"name":"BASE"}`, 409},
		{"sandboxes/box/checkpoints", ``, 507},
		{"sandboxes/box/rollback", `{}`, 422},
		{"sandboxes/box/rollback", `{"checkpoint":"none"}`, 404},
		{"checkpoints/none/forks", `{}`, 404},
		{"checkpoints/base/forks", `{"count":-1}`, 422},
		{"checkpoints/base/forks", `{"count":65}`, 413},
		{"checkpoints/base/forks", `{"sandbox":{"from":"box"}}`, 422},
		{"checkpoints/base/forks", `{"sandbox":{"name":"a b"}}`, 422},
		{"checkpoints/box/forks", ``, 200},
		{"checkpoints/prune", `{"keep":-1}`, 422},
		{"sandboxes", `{"from":"box"}`, 409},
		{"sandboxes", `{"from":"local:box"}`, 201},
		{"sandboxes", `{"from":"checkpoint:box"}`, 201},
		{"sandboxes", `{"from":"base","pool":"p"}`, 404},
		{"sandboxes", `{"from":"base","image":"windows"}`, 422},
		{"sandboxes", `{"from":"base","memory_mb":512}`, 422},
		{"sandboxes", `{"from":"base","memory_mb":512,"cold":true}`, 201},
		{"sandboxes", `{"from":"base","disk_gb":1,"cold":true}`, 422},
	} {
		req := must(http.NewRequestWithContext(s.ctx, http.MethodPost, s.url+"/v1/"+c.path, strings.NewReader(c.body)))(t)
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, c.status, resp.StatusCode, "%+v", c)
	}
}
