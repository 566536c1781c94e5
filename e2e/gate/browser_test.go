//go:build guest

package gate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// idleFor outlasts the first round of Chromium's background jobs.
const idleFor = 15 * time.Second

func TestChromium(t *testing.T) {
	neverReachB(t)
	since := timeline(t, client.TimelineQuery{Newest: true}).LastSeq
	expect(t, "chromium >/tmp/chromium.log 2>&1 &")
	awaitTitle(t, "Chromium", 4*patience)
	time.Sleep(idleFor)
	dialledSince := func(seq int64) []client.TimelineEvent {
		return timeline(t, client.TimelineQuery{After: seq, Kinds: []string{client.KindNetwork}}).Events
	}
	for _, e := range dialledSince(since) {
		t.Errorf("an idle desktop dialled: %s", e.Summary)
	}

	// The page fetches and opens a WebSocket with TLS passed and opened, then tries b.test.
	const results = ": HTTP/2.0, HTTP/2.0, hi back, hi back, failed"
	localhost := fmt.Sprint("localhost:", port(sites.a.plain))
	for _, page := range []struct{ name, url, title string }{
		{"opened", "https://vault.test/page.html", "vault.test" + results},
		{"plain", "http://a.test/page.html", "a.test" + results},
		{"blocked", "https://b.test/", "b.test is blocked"},
		{"offline", "https://down.test/", "down.test cannot be reached"},
		{"path", "https://docs.test/admin", "This request to docs.test is blocked"},
		{"localhost", "http://" + localhost + "/page.html", localhost + results},
	} {
		t.Run(page.name, func(t *testing.T) {
			visit(t, page.url)
			awaitTitle(t, page.title, 2*patience)
		})
	}
	for _, e := range dialledSince(since) {
		if !strings.HasSuffix(e.Host, ".test") && e.Host != "localhost" {
			t.Errorf("Chromium dialled by itself: %s", e.Summary)
		}
	}
	expect(t, "kill $(pgrep -ox chromium)")
}

func visit(t *testing.T, url string) {
	t.Helper()
	answer, err := daemon.Owner.Act(t.Context(), box(t), client.ActionsRequest{Actions: []client.Action{{Type: client.ActionOpen, Target: url}}})
	check(t, err)
	check(t, answer.Err())
}

func awaitTitle(t *testing.T, text string, limit time.Duration) {
	t.Helper()
	defer keepScreenshot(t)
	rig.Eventually(t, limit, func() error {
		list, err := daemon.Owner.Windows(t.Context(), box(t))
		check(t, err)
		for _, w := range list.Windows {
			if strings.Contains(w.Title, text) {
				return nil
			}
		}
		return fmt.Errorf("no window is called %q: %+v", text, list.Windows)
	})
}

// keepScreenshot saves the screen, if BELLJAR_TEST_SHOTS names a folder.
func keepScreenshot(t *testing.T) {
	if dir := os.Getenv("BELLJAR_TEST_SHOTS"); dir != "" {
		time.Sleep(2 * time.Second)
		shot, err := daemon.Owner.Screenshot(t.Context(), box(t), client.ScreenshotOptions{})
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(t.Name(), "/", "-")+".png"), shot.Data, 0o644))
	}
}
