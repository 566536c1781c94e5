//go:build guest

package viewer

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

func TestAnOpenViewerOutlastsItsLinksExpiryButNotItsRevocation(t *testing.T) {
	req := everyGrant
	req.TTLS = 60
	link := newLink(t, daemon.Agent, shared(t), req)
	page := openTab(t, link.URL)
	page.awaitDesktop()
	page.press("Files")
	t.Parallel() // The other tests fill the minute.
	time.Sleep(time.Until(link.ExpiresAt))

	page.do(chromedp.Reload())
	page.bringToFront()
	page.awaitDesktop()
	page.press("Files")
	page.awaitTrue(`document.querySelector("#files table")`)
	page.press("Terminal")
	page.command("echo $((6 * 7))x")
	page.awaitText("42x")

	late := openTab(t, link.URL)
	late.awaitText("This link has expired")
	late.snap("expired")

	require.NoError(t, daemon.Agent.RevokeViewerLink(t.Context(), shared(t), link.ID))
	page.bringToFront()
	page.awaitText("This link was withdrawn")
	require.True(t, eval[bool](page, `!document.querySelector("canvas, .xterm")`))
	page.snap("revoked")
}
