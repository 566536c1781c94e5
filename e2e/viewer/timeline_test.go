//go:build guest

package viewer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"belljar/app/client"
)

var ownersLink = client.ViewerLinkRequest{Clipboard: true, Files: true, Terminal: true, Owner: true}

func (p *tab) awaitCurrent(text string) {
	p.t.Helper()
	p.awaitTrue(`document.querySelector(".facts").innerText.includes(%q)`, text)
}

func (p *tab) filter(kinds string) {
	eval[bool](p, `((s) => (s.value = %q, s.dispatchEvent(new Event("change"))))(document.querySelector("select"))`, kinds)
}

func TestTheOwnerFollowsReplaysAndExportsTheTimeline(t *testing.T) {
	require.NoError(t, startChromium())
	boot, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	sandbox, err := daemon.Owner.Create(boot, client.CreateRequest{Name: "holiday", Record: true, Agents: true, Profile: client.ProfileOffline})
	require.NoError(t, err)
	t.Cleanup(func() { _ = daemon.Owner.Delete(context.Background(), sandbox.ID) }) // Unless it fails, the test does this.
	do := func(actions ...client.Action) {
		t.Helper()
		response, err := daemon.Agent.Act(t.Context(), sandbox.ID, client.ActionsRequest{Actions: actions})
		require.NoError(t, err)
		require.NoError(t, response.Err())
	}
	page := openTab(t, strings.Replace(newLink(t, daemon.Owner, sandbox.ID, ownersLink).URL, "#", "?show=timeline#", 1))
	page.awaitTrue(`document.querySelector(".entries li")`)

	do(client.Action{Type: client.ActionClick, Button: "right"}.At(320, 200))
	page.awaitTrue(`document.querySelector(".entries img")?.naturalWidth > 0 && document.querySelector(".shot img").naturalWidth > 0`)
	require.Equal(t, "25% 25%", eval[string](page, `((s) => s.left + " " + s.top)(document.querySelector(".ring").style)`))
	page.snap("timeline-click")

	const markup = "<img src=x onerror=alert(1)>"
	do(client.Action{Type: client.ActionKey, Keys: "Escape"})
	daemon.Run(t, sandbox.ID, "echo '"+markup+" \x1b[2J\u202etxt.exe'")
	page.awaitText(markup + " \uFFFD[2J\uFFFDtxt.exe")
	daemon.Run(t, sandbox.ID, "curl -s http://b.test || true")
	page.awaitTrue(`document.querySelector(".entries .alert")?.innerText.includes("b.test")`)
	require.True(t, eval[bool](page, `[...document.querySelectorAll("#timeline img[src]")].every((i) => i.src.startsWith("blob:"))`))
	page.snap("timeline")

	page.filter("alert")
	page.awaitTrue(`document.querySelectorAll(".entries li").length === 1`)
	page.awaitCurrent("b.test")
	page.filter("")
	page.awaitTrue(`document.querySelectorAll(".entries li").length > 1`)

	const place = `document.querySelector("[type=range]").valueAsNumber`
	const isLive = `document.querySelector("[aria-label=Live]").ariaPressed === "true"`
	page.press("Replay")
	page.awaitTrue(`!(%s) && document.querySelector(".ring").offsetParent`, isLive)
	page.press("Pause")
	paused := eval[int](page, place)
	page.press("Previous entry")
	page.awaitTrue("%s === %d", place, paused-1)
	// Tab stops once in the list, where the arrow keys take over.
	eval[bool](page, `!document.querySelector("#timeline .bar button:last-child").focus()`)
	page.do(chromedp.KeyEvent("\t" + kb.ArrowDown))
	page.awaitTrue(`%s === %d && document.activeElement.matches("[aria-current] button")`, place, paused)
	page.do(chromedp.KeyEvent(kb.ArrowUp + "\t"))
	page.awaitTrue(`%s === %d && document.activeElement.ariaLabel === "Replay"`, place, paused-1)
	require.NoError(t, daemon.Owner.SetScreen(t.Context(), sandbox.ID, client.Screen{Width: 1400, Height: 700}))
	daemon.Run(t, sandbox.ID, "echo later")
	page.awaitText("echo later")
	require.Equal(t, paused-1, eval[int](page, place), "new entries do not move a paused replay")
	page.press("Replay")
	page.awaitTrue(isLive)

	saved := t.TempDir()
	_, err = chromedp.CallBrowser(page.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: saved})
	require.NoError(t, err)
	for button, name := range map[string]string{"Save as web page": "holiday-timeline.html", "Save as data file": "holiday-timeline.jsonl"} {
		page.press(button)
		await(t, true, func() bool {
			content, _ := os.ReadFile(filepath.Join(saved, name)) // It is not there at first.
			return strings.Contains(string(content), "echo later")
		})
	}
	page.press("Check for tampering")
	page.awaitText("The timeline is intact")
	page.press("Dismiss")
	page.press("Play recording")
	page.awaitTrue(`document.querySelector(".film img")?.naturalWidth === 1400`)
	page.snap("recording")
	page.press("Close")

	// More than a page, and read while the sandbox is suspended, as after an alert.
	for batch := range 5 {
		var moves []client.Action
		for i := range 50 {
			moves = append(moves, client.Action{Type: client.ActionMove}.At(10+i, 10+batch))
		}
		do(moves...)
	}
	_, err = daemon.Owner.Suspend(t.Context(), sandbox.ID)
	require.NoError(t, err)
	page.do(chromedp.Reload())
	page.awaitText("Show earlier")
	page.snap("timeline-suspended")
	eval[int](page, `document.querySelector(".entries").scrollTop = 0`)
	page.press("Show earlier")
	whole, err := daemon.Owner.Timeline(t.Context(), sandbox.ID, client.TimelineQuery{Limit: 1000})
	require.NoError(t, err)
	await(t, fmt.Sprint(len(whole.Events)), func() string {
		return eval[string](page, `String(document.querySelectorAll(".entries li").length)`)
	})
	page.resize(420, 760, 1)
	page.snap("timeline-narrow")
	page.press("Desktop")
	page.awaitText("This sandbox is suspended")

	require.NoError(t, daemon.Owner.Delete(t.Context(), sandbox.ID))
	past := openTab(t, newLink(t, daemon.Owner, sandbox.ID, ownersLink).URL)
	past.awaitText("This sandbox was deleted")
	past.awaitCurrent("Deleted")
	past.awaitTrue(`document.querySelector(".shot img").naturalWidth > 0 && !/Take over|Desktop|Live/.test(document.body.innerText)`)
	past.snap("timeline-deleted")
	past.press("Check for tampering")
	past.awaitText("The timeline is intact")
}

func TestOneButtonTakesOverAndHandsBack(t *testing.T) {
	takenOver := func() bool {
		sandbox, err := daemon.Owner.Get(t.Context(), shared(t))
		require.NoError(t, err)
		return sandbox.TakenOver
	}
	open := func(maker *client.Client, req client.ViewerLinkRequest) *tab {
		page := openTab(t, newLink(t, maker, shared(t), req).URL)
		page.awaitDesktop()
		return page
	}
	agent := open(daemon.Agent, everyGrant)
	require.False(t, eval[bool](agent, `/Take over|Timeline/.test(document.body.innerText)`))
	watcher := open(daemon.Owner, client.ViewerLinkRequest{ViewOnly: true})
	owner := open(daemon.Owner, ownersLink)
	defer func() { require.NoError(t, daemon.Owner.HandBack(t.Context(), shared(t))) }()
	owner.snap("owner")

	owner.press("Timeline")
	owner.awaitTrue(`!document.querySelector("[aria-label='Play recording']").offsetParent`)
	owner.press("Take over")
	owner.awaitText("You are driving")
	require.True(t, takenOver())
	owner.awaitTrue(`document.activeElement.matches("#desktop canvas")`)
	at := client.Point{X: 300, Y: 200}
	owner.mouse(chromedp.MouseMoved, at)
	await(t, true, func() bool {
		now, err := daemon.Owner.Cursor(t.Context(), shared(t))
		require.NoError(t, err)
		return max(now.X-at.X, at.X-now.X, now.Y-at.Y, at.Y-now.Y) <= 1
	})
	owner.snap("driving")

	agent.bringToFront()
	agent.awaitText("The owner is using this sandbox")
	agent.do(chromedp.Reload())
	agent.awaitText("The owner is using this sandbox")
	require.False(t, eval[bool](agent, `Boolean(document.querySelector(".connected"))`))
	agent.snap("shut-out")
	watcher.bringToFront()
	watcher.awaitText("Taken over")
	watcher.awaitDesktop()

	owner.bringToFront()
	for _, width := range []int64{1920, 1301, 1101, 1061, 861, 390, 800} {
		owner.resize(width, 600, 1)
		require.True(t, eval[bool](owner, `[...document.querySelectorAll("header :is(h1, .pill, button)")].map((part) => part.getBoundingClientRect())
			.every((a, i, all) => a.width > 28 && a.right <= innerWidth && all.slice(0, i).every((b) => b.right <= a.left || b.bottom <= a.top))`),
			"the header's parts are all clear of each other at %d", width)
	}
	owner.snap("driving-narrow")
	owner.press("Hand back")
	owner.awaitText("Take over")
	require.False(t, takenOver())
	agent.bringToFront()
	agent.awaitDesktop()
}
