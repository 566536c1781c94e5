package saving

import (
	"bytes"
	"image/jpeg"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestStoppingAllAgentsOutlastsTheDaemon(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{Persistent: new(true)})
	must(s.owner.Create(s.ctx, client.CreateRequest{Name: "bank", Persistent: new(true)}))(s)
	require.NoError(s, s.owner.TakeOver(s.ctx, "bank"))
	leased, err := s.agent.Lease(s.ctx, client.CreateRequest{})
	require.NoError(s, err)

	require.NoError(s, s.owner.StopAgents(s.ctx))
	require.True(s, s.exec("box", "read").Frozen)
	require.NoError(s, s.owner.ReleaseAgents(s.ctx))
	require.False(s, s.exec("box", "read").Frozen)
	must(s.agent.WaitReady(s.ctx, leased.Sandbox.ID, nil))(s)

	require.NoError(s, s.owner.StopAgents(s.ctx))
	s.crash()
	s.refused(errorOf(s.agent.Create(s.ctx, client.CreateRequest{})), client.CodeForbidden, "stopped all agents")
	require.NoError(s, s.owner.ReleaseAgents(s.ctx))
	require.Equal(s, []bool{false, true}, []bool{s.get("box").TakenOver, s.get("bank").TakenOver})
	require.Contains(s, s.timeline("box"), "Stopped all agents")

	s.put("agents-stopped.json", "{damaged")
	s.crash()
	require.True(s, must(s.agent.Agents(s.ctx))(s).Stopped)
}

func TestPreviewsAreNoUseAndLeaveNoTrace(t *testing.T) {
	s := newSite(t)
	s.box(client.CreateRequest{IdleS: new(1), OnExpire: "suspend"})
	before := s.timeline("box")
	size := must(jpeg.DecodeConfig(bytes.NewReader(must(s.owner.Preview(s.ctx, "box", 120))(s))))(s)
	require.Equal(s, 120, size.Width)
	require.Equal(s, before, s.timeline("box"))
	s.await("it to expire while it is looked at", func() bool {
		return client.IsCode(errorOf(s.owner.Preview(s.ctx, "box", 120)), client.CodeNotReady) && s.get("box").Suspended
	})
}
