package tray

import (
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestASafetyCheckShowsTheStepAndTheWarningAndLastsOnce(t *testing.T) {
	r := groupRequests([]client.Approval{{ID: "1", Kind: client.ApprovalSafety, Subject: "left click at 1, 2", Reason: "It pays."}}, nil, nil)[0]
	require.Contains(t, r.Lines[1], "left click at 1, 2")
	require.Contains(t, r.Lines[2], "It pays.")
	require.Equal(t, []Choice{{"Go ahead", true, client.ScopeOnce}, {"Stop", false, client.ScopeOnce}}, r.Choices)
}
