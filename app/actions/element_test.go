package actions

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/fault"
)

func TestAClickOnAnElement(t *testing.T) {
	for id, want := range map[string]string{"E1": "", "e2": client.CodeConflict, "e3": client.CodeNotFound} {
		r := new(recorder)
		results, err := NewDriver(r, r).Run(t.Context(), Batch{Actions: []client.Action{{Type: "click", Element: id}}, Config: testLimits})
		require.NoError(t, err)
		if assert.Equal(t, want, results[0].Code); want != "" {
			assert.Empty(t, r.calls)
		} else {
			assert.Regexp(t, `1275\D+20\b`, r.calls[0])
		}
	}
	for _, bad := range []client.Action{{Type: "click", Element: "send"}, client.Action{Type: "click", Element: "e1"}.At(1, 1), {Type: "move", Element: "e1"}} {
		r := new(recorder)
		_, err := NewDriver(r, r).Run(t.Context(), Batch{Actions: []client.Action{bad}, Config: testLimits})
		assert.True(t, fault.Is(err, fault.Invalid), bad)
	}
}
