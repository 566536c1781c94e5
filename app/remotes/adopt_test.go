package remotes

import (
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func TestOnlyAnImagesApprovalComesWithoutASandbox(t *testing.T) {
	seat := &Seat{machine: &machine{record: record{Name: "box"}}}
	approval := client.Approval{ID: "ap_1", Kind: client.ApprovalImage, SandboxName: "bot"}
	require.True(t, seat.adoptApproval(&approval))
	require.Equal(t, client.Approval{ID: "direct:box:ap_1", Kind: client.ApprovalImage, SandboxName: "direct:box:bot"}, approval)

	require.False(t, seat.adoptApproval(&client.Approval{ID: "ap_1", Kind: client.ApprovalHost, SandboxName: "web"}))
	require.False(t, seat.adoptApproval(&client.Approval{ID: "ap_1", Kind: client.ApprovalImage, Sandbox: "local:web", SandboxName: "web"}))
}
