package saving

import (
	"bytes"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func (s *site) secret(name string) {
	must(s.owner.SetSecret(s.ctx, name, client.SecretRequest{Value: "a-value-of-some-length", Hosts: []string{"a.test"}, Env: "S_" + name}))(s)
}

func TestNoCopyRevivesAGrant(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"kept", "revoked", "reborn"} {
		s.secret(name)
	}
	s.box(client.CreateRequest{Network: &client.Network{Allow: []string{"a.test", "b.test"}}, Secrets: []string{"kept", "revoked", "reborn"}, Record: true})
	then := s.exec("box", "read").Env
	s.checkpoint(s.agent, "box", "base")
	must(s.owner.SetNetwork(s.ctx, "box", client.Network{Allow: []string{"a.test"}}))(s)
	must(s.owner.RevokeSecret(s.ctx, "box", "revoked"))(s)
	check := func(copied *client.Sandbox, secrets ...string) {
		t.Helper()
		require.Equal(t, []string{"a.test"}, copied.Network.Allow)
		require.Equal(t, secrets, copied.Secrets)
		require.True(t, copied.Record)
		env := s.exec(copied.ID, "read").Env
		require.Len(t, env, len(secrets))
		require.Equal(t, then["S_kept"], env["S_kept"], "a running program's placeholder must stay good")
	}
	check(s.fork(s.agent, "base"), "kept", "reborn")
	check(s.fork(s.agent, "box"), "kept", "reborn")
	check(must(s.agent.Rollback(s.ctx, "box", "base"))(s), "kept", "reborn")

	s.crash() // The source is not persistent.
	require.NoError(t, s.owner.DeleteSecret(s.ctx, "reborn"))
	s.secret("reborn")
	check(s.fork(s.agent, "base"), "kept")
	check(must(s.owner.Create(s.ctx, client.CreateRequest{From: "base", Folders: []client.Folder{}}))(s), "kept")

	for _, req := range []client.CreateRequest{{Profile: "offline"}, {Network: &client.Network{}}, {Secrets: []string{"revoked"}}} {
		req.From = "base"
		s.refused(errorOf(s.agent.Create(s.ctx, req)), client.CodeForbidden, "owner")
	}
	web := must(s.owner.Create(s.ctx, client.CreateRequest{From: "base", Profile: "web", Secrets: []string{"revoked"}}))(s)
	require.Equal(t, client.NetworkAllow, web.Network.Default)
	require.NotContains(t, []string{"", then["S_revoked"]}, s.exec(web.ID, "read").Env["S_revoked"])
}

// revokeDuring takes b.test and a secret from the box while do, which uses its checkpoint, is copying a disk.
func (s *site) revokeDuring(do func() error, also func()) error {
	s.secret("api")
	s.box(client.CreateRequest{Network: &client.Network{Allow: []string{"a.test", "b.test"}}, Secrets: []string{"api"}})
	s.checkpoint(s.agent, "box", "base")
	s.put(faultFile, "wait 1")
	outcome := make(chan error, 1)
	go func() { outcome <- do() }()
	s.await("the copying of the disk", func() bool { return len(s.glob(waitFile)) > 0 })
	must(s.owner.SetNetwork(s.ctx, "box", client.Network{Allow: []string{"a.test"}}))(s)
	must(s.owner.RevokeSecret(s.ctx, "box", "api"))(s)
	also()
	require.NoError(s, os.Remove(s.glob(waitFile)[0]))
	return <-outcome
}

func TestARollbackThatFailsUndoesNoRevocation(t *testing.T) {
	s := newSite(t)
	s.refused(s.revokeDuring(func() error { return rollBack(s) }, func() { s.set("capacity.memory_mb", 1024) }), client.CodeNoCapacity, "")
	s.set("capacity.memory_mb", 65536)
	require.NoError(t, s.agent.Delete(s.ctx, "box"))
	copied := s.fork(s.agent, "base")
	require.Equal(t, []string{"a.test"}, copied.Network.Allow)
	require.Empty(t, copied.Secrets)
}

func TestAForkThatIsNotListedYetMissesNoRevocation(t *testing.T) {
	s := newSite(t)
	require.NoError(t, s.revokeDuring(func() error { return forkFrom(s, "base") }, func() {}))
	require.Equal(t, []string{"a.test"}, s.get("copy").Network.Allow)
	require.Empty(t, s.get("copy").Secrets)

	s = newSite(t)
	closeBox := func() { must(s.owner.Update(s.ctx, "box", client.UpdateRequest{Agents: new(false)}))(s) }
	s.refused(s.revokeDuring(func() error { return forkFrom(s, "base") }, closeBox), client.CodeNotFound, "")
	require.Len(t, s.glob("sandboxes/*"), 1)
}

func TestADeletedSourceGrantsNoMoreThanItsProfileDoesNow(t *testing.T) {
	s := newSite(t)
	s.secret("api")
	profile := client.Profile{Network: client.Network{Default: "ask", Allow: []string{"a.test", "b.test"}}, Secrets: []string{"api"}}
	must(s.owner.SetProfile(s.ctx, "work", profile))(s)
	s.box(client.CreateRequest{Profile: "work"})
	s.checkpoint(s.agent, "box", "base")
	must(s.owner.SetProfile(s.ctx, "work", client.Profile{Network: client.Network{Default: "allow", Allow: []string{"a.test", "c.test"}, Deny: []string{"d.test"}}}))(s)
	require.Equal(t, profile.Network, s.fork(s.agent, "base").Network, "the source still has these")

	require.NoError(t, s.owner.Delete(s.ctx, "box"))
	orphan := s.fork(s.agent, "base")
	require.Equal(t, client.Network{Default: "ask", Allow: []string{"a.test"}, Deny: []string{"d.test"}}, orphan.Network)
	require.Empty(t, orphan.Secrets)
	require.NoError(t, s.owner.DeleteProfile(s.ctx, "work"))
	require.Equal(t, client.Network{Default: "deny"}, s.fork(s.agent, "base").Network)
}

func TestAgentsSeeAndChangeOnlyTheirOwnCheckpoints(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{})
	must(s.agent.Create(s.ctx, client.CreateRequest{Name: "own"}))(s)
	other := client.New(s.url, must(s.owner.CreateToken(s.ctx, client.TokenRequest{Name: "other"}))(s).Token)
	s.checkpoint(s.owner, "box", "owners")
	s.checkpoint(s.agent, "own", "agents")
	require.Equal(t, []string{"owners", "agents"}, s.listed(s.agent))
	require.Equal(t, []string{"owners"}, s.listed(other))
	for _, err := range []error{
		errorOf(other.Checkpoint(s.ctx, "agents")), errorOf(other.PinCheckpoint(s.ctx, "agents", true)), other.DeleteCheckpoint(s.ctx, "agents"),
		errorOf(other.ForkCheckpoint(s.ctx, "agents", client.ForkRequest{}, nil)), errorOf(other.Rollback(s.ctx, "box", "agents")),
		errorOf(other.Create(s.ctx, client.CreateRequest{From: "agents"})), errorOf(other.Create(s.ctx, client.CreateRequest{From: "own"})),
	} {
		s.refused(err, client.CodeNotFound, "")
	}
	s.refused(s.agent.DeleteCheckpoint(s.ctx, "owners"), client.CodeForbidden, "another token")
	s.refused(errorOf(s.agent.Rollback(s.ctx, "own", "owners")), client.CodeInvalid, "not one of sandbox own")
	s.refused(errorOf(s.agent.ExportCheckpoint(s.ctx, "agents")), client.CodeForbidden, "owner")
	must(s.owner.PinCheckpoint(s.ctx, "agents", true))(s)
	s.refused(errorOf(s.agent.PinCheckpoint(s.ctx, "agents", false)), client.CodeForbidden, "pinned")
	require.Empty(t, must(s.agent.PruneCheckpoints(s.ctx, client.PruneRequest{}))(s).Deleted)

	must(s.owner.Update(s.ctx, "box", client.UpdateRequest{Agents: new(false)}))(s)
	require.Empty(t, s.listed(other))
	s.crash()
	require.Equal(t, []string{"agents"}, s.listed(s.agent))
}

func TestATakeoverKeepsAgentsFromCopies(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Persistent: new(true)})
	s.checkpoint(s.agent, "box", "base")
	require.NoError(t, s.owner.TakeOver(s.ctx, "box"))
	for _, err := range []error{
		takeAnother(s), rollBack(s), forkFrom(s, "box"), forkFrom(s, "base"), s.agent.DeleteCheckpoint(s.ctx, "base"),
		errorOf(s.agent.ForkCheckpoint(s.ctx, "base", client.ForkRequest{}, nil)), errorOf(s.agent.ForkSandbox(s.ctx, "box", client.ForkRequest{}, nil)),
	} {
		s.refused(err, client.CodeTakenOver, "")
	}
	require.True(t, must(s.owner.Rollback(s.ctx, "box", "base"))(s).TakenOver)
	require.True(t, s.exec("box", "read").Frozen, "agents' commands came back running")

	require.NoError(t, s.owner.SetClipboard(s.ctx, "box", "a password"))
	s.checkpoint(s.owner, "box", "private")
	s.quitAndStart()
	require.NoError(t, s.owner.HandBack(s.ctx, "box"))
	require.Equal(t, []string{"base"}, s.listed(s.agent))
	s.refused(forkFrom(s, "box"), client.CodeNotReady, "what the owner did")
	for _, back := range []*client.Sandbox{must(s.agent.Resume(s.ctx, "box"))(s), s.fork(s.owner, "private")} {
		m := s.exec(back.ID, "read")
		require.True(t, !m.Frozen && m.Clipboard == "" && m.Word == "first", "%+v", m)
	}
}

func TestAHoldKeepsAgentsFromCopies(t *testing.T) {
	s := newSite(t)
	s.set("guards.suspend_on_alert", true)
	s.box(client.CreateRequest{Persistent: new(true)})
	s.checkpoint(s.agent, "box", "base")
	s.exec("box", "hijacked")
	alert := func() {
		s.refused(errorOf(s.agent.SetNetwork(s.ctx, "box", client.Network{})), client.CodeForbidden, "")
		s.await("the hold", func() bool { v := s.get("box"); return v.Held && v.Suspended })
	}
	alert()
	for range 2 { // Paused, and then saved.
		for _, err := range []error{
			takeAnother(s), rollBack(s), forkFrom(s, "box"), forkFrom(s, "base"), s.agent.DeleteCheckpoint(s.ctx, "base"),
			errorOf(s.agent.Resume(s.ctx, "box")), errorOf(s.agent.Restart(s.ctx, "box")),
		} {
			s.refused(err, client.CodeForbidden, "after an alert")
		}
		s.quitAndStart()
	}
	s.checkpoint(s.owner, "box", "evidence")
	require.False(t, must(s.owner.Rollback(s.ctx, "box", "base"))(s).Held)
	require.Equal(t, "first first", s.words("box"))

	alert()
	require.NoError(t, s.owner.Delete(s.ctx, "box"))
	s.refused(forkFrom(s, "evidence"), client.CodeForbidden, "after an alert")
	require.Equal(t, "hijacked hijacked", s.words(s.fork(s.owner, "evidence").ID))
}

func TestAnImportBringsNoGrants(t *testing.T) {
	there, here := newSite(t), newSite(t)
	there.secret("api")
	here.secret("api")
	there.box(client.CreateRequest{Profile: "web", Secrets: []string{"api"}, Env: map[string]string{"CITY": "Łódź"}})
	there.checkpoint(there.agent, "box", "base")
	archive := must(io.ReadAll(must(there.owner.ExportCheckpoint(there.ctx, "base"))(t)))(t)
	upload := func(c *client.Client, name string, data []byte) error {
		return errorOf(c.ImportCheckpoint(here.ctx, name, bytes.NewReader(data)))
	}
	here.refused(upload(here.agent, "", archive), client.CodeForbidden, "owner")
	here.refused(upload(here.owner, "", archive[:len(archive)-3]), client.CodeInvalid, "not a whole checkpoint")
	here.refused(upload(here.owner, "../x", archive), client.CodeInvalid, "cannot be named")
	require.Empty(t, here.glob("checkpoints/cp_*"))
	require.NoError(t, upload(here.owner, "", archive))
	here.refused(upload(here.owner, "", archive), client.CodeExists, "base")

	require.Empty(t, here.listed(here.agent))
	copied := here.fork(here.owner, "base")
	require.True(t, copied.Profile == "ask" && copied.Network.Default == "ask" && len(copied.Secrets) == 0 && !copied.Agents, "%+v", *copied)
	m := here.exec(copied.ID, "read")
	require.Equal(t, "first", m.Word)
	require.Equal(t, map[string]string{"CITY": "Łódź"}, m.Env)
}
