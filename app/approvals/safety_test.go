package approvals

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
)

func TestEachSafetyCheckNeedsItsOwnYes(t *testing.T) {
	play(t, func(s *scene) {
		ctx, leave := context.WithCancel(s.t.Context())
		results := make(chan error)
		for range 3 {
			go func() { results <- s.Confirm(ctx, s.box, "agent", "type hunter2", "It\npays.") }()
		}
		synctest.Wait()
		require.Equal(s.t, "It pays.", s.List()[2].Reason)
		s.answerFirst(client.Answer{Allow: true, Scope: client.ScopeOnce})
		require.NoError(s.t, <-results)
		s.answerFirst(client.Answer{Scope: client.ScopeOnce})
		require.True(s.t, fault.Is(<-results, fault.Forbidden))
		leave()
		require.ErrorIs(s.t, <-results, context.Canceled)
		require.Empty(s.t, s.List())
		require.True(s.t, fault.Is(s.Confirm(s.t.Context(), s.box, "agent", "click", "Nobody is there."), fault.Forbidden))
		require.NotContains(s.t, strings.Join(s.box.notes, " "), "hunter2")
	})
}
