//go:build guest

package viewer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"belljar/e2e/rig"
)

var chromium context.Context

// newChromium starts nothing yet. chromedp adds --no-sandbox for root alone.
func newChromium() (context.Context, context.CancelFunc) {
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	browser, stopBrowser := chromedp.NewContext(allocator)
	return browser, func() { stopBrowser(); stopAllocator() }
}

var startChromium = sync.OnceValue(func() error { return chromedp.Do(chromium) })

// tab is a page in Chromium. Its test fails if it breaks its content security
// policy, throws, calls another host or puts a secret in a URL.
type tab struct {
	t    *testing.T
	ctx  context.Context
	host string

	mu         sync.Mutex
	complaints []string
}

func openTab(t *testing.T, link string) *tab {
	t.Helper()
	require.NoError(t, startChromium())
	p := &tab{t: t, host: strings.Split(link, "/")[2]}
	var closeTab context.CancelFunc
	p.ctx, closeTab = chromedp.NewContext(chromium, chromedp.WithListener(p.inspect))
	require.NoError(t, chromedp.Do(p.ctx))
	t.Cleanup(func() {
		defer closeTab()
		if t.Failed() {
			p.snap("failed-" + filepath.Base(t.Name()))
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		require.Empty(t, p.complaints)
	})
	p.resize(1340, 920, 1)
	p.do(chromedp.Navigate(link))
	p.bringToFront()
	return p
}

func (p *tab) bringToFront() { send(p, page.BringToFront, cdp.Empty{}) }

func (p *tab) inspect(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.complaints = append(p.complaints, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError && e.Entry.Source != log.EntrySourceNetwork {
			p.complaints = append(p.complaints, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		p.inspectURL(e.Request.URL)
	case *network.EventWebSocketCreated:
		p.inspectURL(e.URL)
	}
}

func (p *tab) inspectURL(url string) {
	own := strings.HasPrefix(url, "data:") || strings.Contains(url, "://"+p.host+"/")
	if !own || strings.Contains(url, "bjv_") {
		p.complaints = append(p.complaints, "a request for "+url)
	}
}

func run[T any](p *tab, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(p.t, err)
	return result
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(steps...))
}

func send[P, R any](p *tab, command cdp.Command[P, R], params P) {
	p.t.Helper()
	run(p, func(ctx context.Context, _ *chromedp.Target) (R, error) { return chromedp.Call(ctx, command, params) })
}

func eval[T any](p *tab, format string, args ...any) T {
	p.t.Helper()
	return run(p, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
}

// resize sets the window in CSS pixels, and how many of the display's each is.
func (p *tab) resize(width, height int64, ratio float64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height, chromedp.EmulateScale(ratio)))
	eval[bool](p, `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

func (p *tab) awaitTrue(format string, args ...any) {
	p.t.Helper()
	expression := fmt.Sprintf(format, args...)
	rig.Eventually(p.t, patience, func() error {
		// An error is a page that is still loading.
		if isTrue, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err != nil || !isTrue {
			shown, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string]("document.body.innerText"))
			return fmt.Errorf("not so: %s (%v). The page says %q", expression, err, shown) //nolint:errorlint // It may be nil.
		}
		return nil
	})
}

// awaitText waits until the page shows text.
func (p *tab) awaitText(text string) {
	p.t.Helper()
	p.awaitTrue(`document.body.innerText.includes(%q)`, text)
}

// awaitDesktop waits until the screen is connected and drawn.
func (p *tab) awaitDesktop() {
	p.t.Helper()
	p.awaitTrue(`document.querySelector("#status").hidden &&
		document.querySelector(".connected canvas")?.getContext("2d").getImageData(9, 9, 1, 1).data[3] === 255`)
}

// press clicks the button of that name.
func (p *tab) press(name string) {
	p.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll("button")].find((b) => b.offsetParent && (b.ariaLabel ?? b.textContent) === %q)`, name)
	p.awaitTrue("%s", find)
	at := eval[[2]float64](p, `((box) => [box.x + box.width / 2, box.y + box.height / 2])(%s.getBoundingClientRect())`, find)
	p.do(chromedp.MouseClickXY(at[0], at[1]))
}

// snap saves name.png and name-dark.png in BELLJAR_TEST_SHOTS, if that is set.
func (p *tab) snap(name string) {
	p.t.Helper()
	dir := os.Getenv("BELLJAR_TEST_SHOTS")
	if dir == "" {
		return
	}
	require.NoError(p.t, os.MkdirAll(dir, 0o755))
	for _, look := range [][2]string{{"light", ""}, {"dark", "-dark"}} {
		send(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: look[0]}},
		})
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name+look[1]+".png"), run(p, chromedp.CaptureScreenshot()), 0o644))
	}
}
