package saving

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/guest/agent"
	"belljar/guest/wire"
)

// exitFile in a home has every fake guest's commands exit.
const exitFile = "exit"

// handleLaunch remembers the commands and sidecars that were started. None ever listens.
func (m *vm) handleLaunch(s *agent.Server) {
	command(m, s, wire.OpSidecar, func(sidecar wire.Sidecar) { m.Started = append(m.Started, sidecar.Exec) })
	agent.Query(s, wire.OpSpawn, func(_ context.Context, req wire.Exec) (wire.ProcessID, error) {
		m.state.Lock()
		defer m.state.Unlock()
		m.Started = append(m.Started, req)
		return wire.ProcessID{ID: req.ID}, nil
	})
	agent.Query(s, wire.OpProcess, func(context.Context, wire.ProcessQuery) (wire.Process, error) {
		last, err := os.ReadFile(filepath.Join(m.home, exitFile))
		return wire.Process{Running: errors.Is(err, os.ErrNotExist), Exit: wire.Exit{Code: 7}, Stderr: last}, nil
	})
}

// started describes what a sandbox's guest was told to start.
func (s *site) started(ref string) (all []string) {
	for _, c := range s.exec(ref, "read").Started {
		all = append(all, c.ID+" "+c.Command+map[bool]string{true: " root"}[c.Root]+map[bool]string{true: " owner"}[c.Owner])
	}
	return all
}

func (s *site) sandboxNames() (names []string) {
	for _, box := range must(s.agent.List(s.ctx))(s).Sandboxes {
		names = append(names, box.Name)
	}
	return names
}

func line(text string) *client.Command { return &client.Command{Line: text} }

func TestCopiesKeepThePlanButAgentsNeverSteerRoot(t *testing.T) {
	s := newSite(t)
	base := client.CreateRequest{
		Command: line("serve"), Root: true, Services: map[string]int{"web": 80}, Persistent: new(true), Agents: true, Cold: true,
		Sidecars: []client.Sidecar{{Name: "db", Image: "linux", Command: line("store")}},
	}
	owners, agents := []string{"db store owner", "main serve root owner"}, []string{"db store", "main serve root"}
	s.box(base)
	s.checkpoint(s.agent, "box", "base")
	s.quitAndStart()
	must(s.agent.Resume(s.ctx, "box"))(s)
	require.Equal(t, owners, s.started("box"), "saved memory goes on, and nothing starts twice")
	must(s.agent.Restart(s.ctx, "box"))(s)
	require.Equal(t, owners, s.started("box"))

	must(s.owner.SetPool(s.ctx, "ready", client.PoolRequest{Size: 1, Sandbox: base}))(s)
	s.await("the pool", func() bool { return must(s.owner.Pool(s.ctx, "ready"))(s).Ready == 1 })
	for _, req := range []client.CreateRequest{{Pool: "ready"}, {From: "base", Cold: true}} {
		made := must(s.agent.Create(s.ctx, req))(s)
		require.Equal(t, req.Pool != "", made.Started == client.StartedPool)
		require.Equal(t, base.Services, made.Services)
		require.Equal(t, made.ImageDigest, made.Sidecars[0].ImageDigest)
		require.Equal(t, agents, s.started(made.ID))

		req.Env = map[string]string{"LD_PRELOAD": "mine.so"}
		s.refused(errorOf(s.agent.Create(s.ctx, req)), client.CodeForbidden, "runs as root")
		req.Command = line("mine")
		require.Equal(t, []string{"db store", "main mine"}, s.started(must(s.agent.Create(s.ctx, req))(s).ID))
		req.Root = true
		s.refused(errorOf(s.agent.Create(s.ctx, req)), client.CodeForbidden, "root")
		req.Root, req.Sidecars = false, base.Sidecars
		s.refused(errorOf(s.agent.Create(s.ctx, req)), client.CodeInvalid, "sidecars")
	}

	export := must(s.owner.ExportCheckpoint(s.ctx, "base"))(s)
	defer export.Close()
	must(s.owner.ImportCheckpoint(s.ctx, "file", export))(s)
	require.Equal(t, []string{"db store", "main serve"}, s.started(must(s.owner.Create(s.ctx, client.CreateRequest{From: "file", Cold: true}))(s).ID))
}

func TestWaitingGivesWayToATakeoverAndNeverLocksFilesAway(t *testing.T) {
	s := newSite(t)
	req := client.CreateRequest{Name: "box", Command: line("serve"), WaitFor: []client.Wait{{Service: "80", TimeoutS: 3600}}}
	must(s.agent.CreateAsync(s.ctx, req))(s)
	s.await("the wait", func() bool { p := s.get("box").Progress; return p != nil && p.Step == "Waiting for 80" })
	require.NoError(t, s.owner.TakeOver(s.ctx, "box"))
	require.True(t, s.exec("box", "mine").Frozen)
	require.NoError(t, s.owner.HandBack(s.ctx, "box"))
	require.False(t, s.exec("box", "read").Frozen)

	s.put(exitFile, "no config")
	require.Contains(t, must(s.agent.Restart(s.ctx, "box"))(s).Notice, "status 7")
	require.Equal(t, "mine", s.exec("box", "read").Disk)
	require.NotContains(t, s.timeline("box"), "no config")
	req.Name = "other"
	s.refused(errorOf(s.agent.Create(s.ctx, req)), client.CodeGuestFailed, "no config")
	require.Equal(t, []string{"box"}, s.sandboxNames())
}

func TestAJobHoldsOffExpiryAndAServerDoesNot(t *testing.T) {
	s := newSite(t)
	must(s.agent.Create(s.ctx, client.CreateRequest{Name: "job", Command: line("work"), IdleS: new(1)}))(s)
	must(s.agent.Create(s.ctx, client.CreateRequest{Command: line("serve"), IdleS: new(1), Services: map[string]int{"web": 80}}))(s)
	s.await("the server's expiry", func() bool { return len(s.sandboxNames()) < 2 })
	require.Equal(t, []string{"job"}, s.sandboxNames())
	s.put(exitFile, "")
	s.await("the job's expiry", func() bool { return len(s.sandboxNames()) == 0 })
}
