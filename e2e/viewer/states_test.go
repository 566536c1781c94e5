//go:build guest

package viewer

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestOnePageFollowsASandboxThroughItsLife(t *testing.T) {
	const idleS = 2
	var address string
	own := rig.Start(t, rig.Options{Prepare: func(cmd *exec.Cmd) {
		if address != "" {
			cmd.Args = append(cmd.Args, "--listen", address)
		}
	}})
	address = strings.TrimPrefix(own.URL, "http://")
	require.NoError(t, startChromium())
	sandbox, err := own.Agent.CreateAsync(t.Context(), client.CreateRequest{Name: "tax-return", Persistent: new(true), IdleS: new(idleS)})
	require.NoError(t, err)
	change := func(_ *client.Sandbox, err error) { t.Helper(); require.NoError(t, err) }

	page := openTab(t, newLink(t, own.Agent, sandbox.ID, everyGrant).URL)
	page.awaitText("Starting your sandbox")
	page.awaitTrue(`document.querySelector("#status progress").value > 0`)
	page.snap("starting")
	page.awaitDesktop()
	require.Empty(t, eval[string](page, "location.hash"), "the ticket leaves the address bar")

	// With no call at all, only the open viewer keeps it from expiring.
	require.Never(t, func() bool { return !eval[bool](page, `document.querySelector("#status").hidden`) }, 2*idleS*time.Second, time.Second)
	sandbox, err = own.Agent.Get(t.Context(), sandbox.ID)
	require.NoError(t, err)
	require.Equal(t, !sandbox.HardwareIsolated, eval[bool](page, `document.body.innerText.includes("Not hardware-isolated")`))
	page.snap("desktop")
	pointer, err := own.Agent.Cursor(t.Context(), sandbox.ID)
	require.NoError(t, err)
	require.Equal(t, client.Point{X: 640, Y: 400}, *pointer, "it starts in the middle")

	// Saved memory goes with the size that the screen had then. /tmp is in memory.
	small, wide, huge := client.Screen{Width: 801, Height: 603}, client.Screen{Width: 1500, Height: 700}, client.Screen{Width: 2600, Height: 900}
	require.NoError(t, own.Agent.SetScreen(t.Context(), sandbox.ID, small))
	own.Run(t, sandbox.ID, "touch /tmp/remembered")
	_, err = own.Agent.CreateCheckpoint(t.Context(), sandbox.ID, client.CheckpointRequest{Name: "small"})
	require.NoError(t, err)
	require.NoError(t, own.Agent.SetScreen(t.Context(), sandbox.ID, wide))
	requireKept := func(size client.Screen) {
		t.Helper()
		requireSize(t, own.Agent, sandbox.ID, size)
		own.Run(t, sandbox.ID, "test -e /tmp/remembered")
		page.awaitSize(size)
	}

	change(own.Agent.Suspend(t.Context(), sandbox.ID))
	page.awaitText("This sandbox is suspended")
	page.snap("suspended")
	change(own.Agent.Resume(t.Context(), sandbox.ID))
	requireKept(wide)
	change(own.Agent.Rollback(t.Context(), sandbox.ID, "small"))
	requireKept(small)

	own.Kill()
	page.awaitText("Belljar is not answering")
	page.snap("reconnecting")
	own.Restart(t)
	page.awaitText("This sandbox stopped unexpectedly")
	page.snap("stopped")
	change(own.Agent.Resize(t.Context(), sandbox.ID, client.ResizeRequest{Screen: &huge}))
	change(own.Agent.Resume(t.Context(), sandbox.ID))
	page.awaitSize(huge)

	require.NoError(t, own.Agent.Delete(t.Context(), sandbox.ID))
	page.awaitText("Sandbox tax-return is gone")
	page.awaitText("Deleted")
	page.snap("deleted")
	page.do(chromedp.Reload())
	page.awaitText("This link does not work")
	require.NotContains(t, own.Log(), "bjv_")
}

func TestAPageWithNoTicketAsksForOneAndTakesItPasted(t *testing.T) {
	link := newLink(t, daemon.Agent, shared(t), client.ViewerLinkRequest{ViewOnly: true})
	bare, _, _ := strings.Cut(link.URL, "#")
	page := openTab(t, bare)
	page.awaitText("This page needs a viewer link")
	eval[string](page, `location.href = %q`, link.URL+").")
	page.awaitDesktop()
	page.awaitText("View only")
	require.Equal(t, []string{"Sound", "Full screen"}, eval[[]string](page,
		`[...document.querySelectorAll("button")].filter((b) => b.offsetParent).map((b) => b.ariaLabel)`))
	page.snap("view-only")
}
