//go:build guest

package viewer

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestEveryPrintableCharacterIsTypedExactly(t *testing.T) {
	text := "a<b>c"
	for char := ' '; char <= '~'; char++ {
		text += string(char)
	}
	form := openForm(t)
	page := view(t, client.ViewerLinkRequest{})
	page.click(form.Places.Notes)
	page.typeText(text, false)
	awaitNotes(t, text)

	page.chord(capsLock)
	page.chord(control, key{"A", "KeyA"})
	page.typeText("Caps"+text, true)
	awaitNotes(t, "Caps"+text)
	page.chord(capsLock)

	// Shift still applies to keys that are no character.
	page.chord(control, shift, named("Home"))
	page.chord(key{"é", "Digit2"})
	page.chord(key{"ж", "Semicolon"})
	awaitNotes(t, "éж")

	// The agent's Caps Lock changes nothing either.
	act(t, client.Action{Type: client.ActionKey, Keys: "Caps_Lock"})
	defer act(t, client.Action{Type: client.ActionKey, Keys: "Caps_Lock"})
	page.typeText("aB1!", false)
	awaitNotes(t, "éжaB1!")
}

func TestNothingStaysDownWhenTheViewerLosesFocus(t *testing.T) {
	for name, leave := range map[string]func(*tab){
		"to another window": func(p *tab) { eval[bool](p, `dispatchEvent(new Event("blur"))`) },
		"to the header":     func(p *tab) { p.chord(named("F8")) },
		"for good":          func(p *tab) { p.do(chromedp.Navigate("about:blank")) },
	} {
		t.Run(name, func(t *testing.T) {
			form := openForm(t)
			page := view(t, everyGrant)
			held := func() string {
				seen := readForm(t)
				return fmt.Sprint(seen.KeysDown, seen.ButtonsDown)
			}
			page.mouse(chromedp.MousePressed, form.Places.Notes, chromedp.ButtonLeft, chromedp.ClickCount(1))
			page.key(input.DispatchKeyEventTypeKeyDown, alt)
			await(t, "[AltLeft] 1", held)
			leave(page)
			await(t, "[] 0", held)
		})
	}
}

func TestATenPixelTargetIsHitAtAnyZoom(t *testing.T) {
	form := openForm(t)
	page := view(t, client.ViewerLinkRequest{})
	for i, zoom := range []float64{1, 1.5, 2} {
		// Zoom makes a window fewer CSS pixels, and each of them larger.
		page.resize(int64(1440/zoom), int64(900/zoom), zoom)
		require.True(t, eval[bool](page, `((box) => box.x >= 0 && box.right <= innerWidth && box.bottom <= innerHeight)(
			document.querySelector("canvas").getBoundingClientRect())`), "the screen fits at %v", zoom)
		page.click(form.Places.Target)
		await(t, form.Hits+i+1, func() int { return readForm(t).Hits })
	}
	page.snap("zoomed")
}

func TestEveryButtonAndWheelDirectionArrives(t *testing.T) {
	form := openForm(t)
	page := view(t, client.ViewerLinkRequest{})
	at := client.Point{X: form.Places.Target.X, Y: form.Places.Target.Y + 60}
	var want []string
	expect := func(event string) {
		want = append(want, event)
		await(t, fmt.Sprint(want), func() string { return fmt.Sprint(readForm(t).Mouse[len(form.Mouse):]) })
	}
	for _, delta := range []image.Point{{0, 1}, {0, -1}, {1, 0}, {-1, 0}} {
		page.mouse(chromedp.MouseWheel, at, func(p *input.DispatchMouseEventParams) {
			// Chromium needs both, and a zero would be left out.
			p.DeltaX, p.DeltaY = float64(100*delta.X)+0.01, float64(100*delta.Y)+0.01
		})
		expect(fmt.Sprintf("wheel %d,%d", delta.X, delta.Y))
	}
	for _, button := range []string{"left", "middle", "right", "back", "forward"} {
		page.click(at, chromedp.Button(button))
		expect(button)
	}
}

func decodePNG(t *testing.T, data []byte) *image.RGBA {
	t.Helper()
	picture, err := png.Decode(bytes.NewReader(data))
	require.NoError(t, err)
	pixels := image.NewRGBA(picture.Bounds())
	draw.Draw(pixels, pixels.Rect, picture, image.Point{}, draw.Src)
	return pixels
}

func (p *tab) awaitSameAsGuest() {
	p.t.Helper()
	rig.Eventually(p.t, patience, func() error {
		shot, err := daemon.Agent.Screenshot(p.t.Context(), shared(p.t), client.ScreenshotOptions{})
		require.NoError(p.t, err)
		_, encoded, _ := strings.Cut(eval[string](p, `document.querySelector("canvas").toDataURL()`), ",")
		shown, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(p.t, err)
		if !bytes.Equal(decodePNG(p.t, shown).Pix, decodePNG(p.t, shot.Data).Pix) {
			return errors.New("the viewer's pixels are not the guest's")
		}
		return nil
	})
}

func TestTheViewerShowsTheAgentAtWork(t *testing.T) {
	form := openForm(t)
	page := view(t, everyGrant)
	const wish = "A table by the window, please. It's a birthday!"
	act(t, client.Action{Type: client.ActionType, Text: wish})
	awaitNotes(t, wish)

	// A ring fades in a second, so it is held where it appears.
	eval[bool](page, `Boolean(addEventListener("animationstart", (event) => {
		for (const animation of event.target.getAnimations()) Object.assign(animation, { currentTime: 400 }).pause();
	}) ?? true)`)
	at := client.Point{X: form.Places.Notes.X + 70, Y: form.Places.Notes.Y + 76}
	act(t, client.Action{Type: client.ActionClick}.At(at.X, at.Y))
	x, y := page.onPage(at)
	page.awaitTrue(`((box) => Math.hypot(box.x + box.width / 2 - %v, box.y + box.height / 2 - %v) < 2)(
		document.querySelector(".click").getBoundingClientRect())`, x, y)
	page.awaitSameAsGuest()
	require.True(t, eval[bool](page, `Boolean(document.querySelector(".click"))`), "the ring stays until it has faded")
	page.snap("viewer")

	act(t, client.Action{Type: client.ActionMove}.At(200, 300))
	x, y = page.onPage(client.Point{X: 200, Y: 300})
	page.awaitTrue(`((box) => Math.hypot(box.x + 4 - %v, box.y + 4 - %v) < 2)(document.querySelector(".pointer").getBoundingClientRect())`, x, y)

	page.mouse(chromedp.MouseMoved, at)
	page.awaitTrue(`document.querySelector(".pointer").hidden && document.querySelector("canvas").style.cursor.startsWith("url(")`)

	page.resize(1400, 940, 2)
	require.Equal(t, "1280 pixelated", eval[string](page,
		`((canvas) => canvas.getBoundingClientRect().width + " " + getComputedStyle(canvas).imageRendering)(document.querySelector("canvas"))`),
		"on a HiDPI display, each of the sandbox's pixels is exactly two")
}

func (p *tab) setClipboardAccess(setting browser.PermissionSetting) {
	p.t.Helper()
	for _, name := range []string{"clipboard-read", "clipboard-write"} {
		_, err := chromedp.CallBrowser(p.ctx, browser.SetPermission, browser.SetPermissionParams{
			Permission: &browser.PermissionDescriptor{Name: name}, Setting: setting,
		})
		require.NoError(p.t, err)
	}
}

func TestTextCrossesOnlyByTheButtons(t *testing.T) {
	const ours, theirs = "日本語 from outside", "<img src=x onerror=alert(1)> from inside"
	openForm(t)
	page := view(t, everyGrant)
	page.setClipboardAccess(browser.PermissionSettingGranted)
	guestClipboard := func() string {
		text, err := daemon.Agent.Clipboard(t.Context(), shared(t))
		require.NoError(t, err)
		return text
	}
	eval[bool](page, `navigator.clipboard.writeText(%q).then(() => true)`, ours)
	require.NoError(t, daemon.Agent.SetClipboard(t.Context(), shared(t), "old "))
	page.chord(control, key{"v", "KeyV"})
	awaitNotes(t, "old ")

	page.press("Paste into sandbox")
	page.awaitText("Ready to paste")
	page.chord(control, key{"v", "KeyV"})
	awaitNotes(t, "old "+ours)

	require.NoError(t, daemon.Agent.SetClipboard(t.Context(), shared(t), theirs))
	require.Equal(t, ours, eval[string](page, `navigator.clipboard.readText()`))
	page.press("Copy from sandbox")
	page.awaitText(theirs)
	require.Equal(t, theirs, eval[string](page, `navigator.clipboard.readText()`))
	page.snap("clipboard")

	page.setClipboardAccess(browser.PermissionSettingDenied)
	page.press("Paste into sandbox")
	page.awaitText("Paste the text here")
	page.do(chromedp.KeyEvent("by hand"))
	page.snap("clipboard-refused")
	page.press("Send")
	await(t, "by hand", guestClipboard)
}
