//go:build guest

package viewer

import (
	"image"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

func (p *tab) awaitSize(size client.Screen) {
	p.t.Helper()
	p.awaitDesktop()
	p.awaitTrue(`((c, box = c.getBoundingClientRect()) => c.width === %d && c.height === %d && Math.abs(box.width / box.height - c.width / c.height) < 0.01)(
		document.querySelector(".connected canvas"))`, size.Width, size.Height)
}

// requireSize wants the API to agree on a size at once.
func requireSize(t *testing.T, c *client.Client, ref string, size client.Screen) {
	t.Helper()
	shot, err := c.Screenshot(t.Context(), ref, client.ScreenshotOptions{})
	require.NoError(t, err)
	require.Equal(t, image.Pt(size.Width, size.Height), decodePNG(t, shot.Data).Rect.Max)
	sandbox, err := c.Get(t.Context(), ref)
	require.NoError(t, err)
	require.Equal(t, size, sandbox.Screen)
}

func TestTheScreenChangesItsSizeUnderAnOpenViewer(t *testing.T) {
	before := openForm(t)
	page := view(t, everyGrant)
	eval[bool](page, `document.querySelector("canvas").first = true`)

	// By keyboard: out of the desktop, along the header to the button, and two sizes down the list.
	page.do(chromedp.KeyEvent(kb.F8 + "\t\t\t\t\r"))
	page.awaitText("Fit this window")
	page.do(chromedp.KeyEvent(kb.ArrowDown + kb.ArrowDown))
	page.snap("screen-size")
	page.do(chromedp.KeyEvent("\r"))
	page.awaitTrue(`!document.querySelector("dialog") && document.activeElement.first`)
	large := client.Screen{Width: 1920, Height: 1080}
	requireSize(t, daemon.Agent, shared(t), large)
	page.awaitSize(large)

	// The browser fills the new screen, so its form has moved by half the growth.
	grown := awaitPlaces(t, client.Point{X: before.Places.Target.X + 320, Y: before.Places.Target.Y + 140})
	page.click(grown.Target)
	await(t, before.Hits+1, func() int { return readForm(t).Hits })
	act(t, client.Action{Type: client.ActionClick}.At(grown.Target.X, grown.Target.Y))
	await(t, before.Hits+2, func() int { return readForm(t).Hits })
	page.mouse(chromedp.MouseMoved, client.Point{X: 1900, Y: 1060})
	await(t, true, func() bool {
		at, err := daemon.Agent.Cursor(t.Context(), shared(t))
		return err == nil && at.X > 1895 && at.Y > 1055
	})
	page.awaitSameAsGuest()
	page.snap("screen-large")

	page.press("Screen size")
	page.awaitText("Fit this window")
	eval[string](page, `document.querySelector("[aria-label=Width]").value = "3000"`)
	page.press("Change size")
	page.awaitText("can grow to 2560 by 1600 at most")
	page.snap("screen-refused")
	page.do(chromedp.KeyEvent(kb.Escape))

	usual := client.Screen{Width: 1280, Height: 800}
	_, err := daemon.Agent.Resize(t.Context(), shared(t), client.ResizeRequest{Screen: &usual})
	require.NoError(t, err)
	requireSize(t, daemon.Agent, shared(t), usual)
	_, err = daemon.Agent.Act(t.Context(), shared(t), client.ActionsRequest{Actions: []client.Action{client.Action{Type: client.ActionMove}.At(1300, 10)}})
	require.True(t, client.IsCode(err, client.CodeInvalid), "%v", err)
	page.awaitSize(usual)
	awaitPlaces(t, before.Places.Target)
	require.True(t, eval[bool](page, `document.querySelector("canvas").first`), "the viewer stayed connected")
}
