package sandbox

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/tokens"
)

// storedWith is the stored sandbox, which is held, with its text changed in pairs.
func storedWith(t *testing.T, changes ...string) *Sandbox {
	t.Helper()
	return reopen(t, map[string]string{storedID + "/sandbox.json": strings.NewReplacer(changes...).Replace(stored)}).sandboxes[storedID]
}

func callOf(t *testing.T, s *Sandbox, caller *tokens.Caller) context.Context {
	ctx, leave := s.StatusAccess(t.Context(), caller)
	t.Cleanup(leave)
	return ctx
}

func TestOnlyTheOwnerDestroysAHeldSandbox(t *testing.T) {
	s := storedWith(t)
	agent, before := callOf(t, s, &tokens.Caller{ID: "agent"}), s.View()
	for what, err := range map[string]error{
		"delete":   s.Delete(agent),
		"lifetime": s.SetLifetime(agent, client.LifetimeRequest{LifetimeS: 1}),
		"resize":   s.Resize(agent, client.ResizeRequest{CPUs: 1}),
		"resume":   s.Resume(agent),
	} {
		require.True(t, fault.Is(err, fault.Forbidden), "%s gave %v", what, err)
	}
	require.Equal(t, before, s.View())
	require.NoError(t, s.Delete(callOf(t, s, owner)))
}

func TestAHeldSandboxOutlastsItsLifetime(t *testing.T) {
	s := storedWith(t, "2999-01-01", "2001-01-01")
	pass := func(awake time.Duration) {
		s.m.passTime(awake, time.Now())
		s.m.work.Wait()
		require.NoError(t, s.ended())
	}
	pass(time.Hour)
	require.NoError(t, s.Release())
	pass(tick)
	require.NoError(t, s.Delete(callOf(t, s, &tokens.Caller{ID: "agent"})))
}
