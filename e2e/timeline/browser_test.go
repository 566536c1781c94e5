//go:build guest

package timeline

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// inBrowser opens a file in the host's Chromium, and evaluates a script there.
func inBrowser[T any](t *testing.T, name string, file []byte, script string) T {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file) }))
	defer server.Close()
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*patience), chromedp.WindowSize(1200, 1600),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	defer stopAllocator()
	browser, stopBrowser := chromedp.NewContext(allocator)
	defer stopBrowser()
	ctx, cancel := context.WithTimeout(browser, 3*patience)
	defer cancel()
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(server.URL)))
	if dir := os.Getenv("BELLJAR_TEST_SHOTS"); dir != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".png"), must(chromedp.Run(ctx, chromedp.CaptureScreenshot()))(t), 0o644))
	}
	return must(chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise)))(t)
}

func checkExport(t *testing.T, page []byte) {
	t.Helper()
	got := inBrowser[struct {
		Text   string
		Widths []int
		Bold   int
	}](t, "export", page, `({Text: document.body.innerText, Widths: [...document.images].map((i) => i.naturalWidth), Bold: document.querySelectorAll("b").length})`)
	require.Contains(t, got.Text, `Opened <b>no/such</b>\x1b[2J`)
	require.Zero(t, got.Bold)
	require.GreaterOrEqual(t, len(got.Widths), 2)
	require.NotContains(t, got.Widths, 0)
}

// coloursOf plays a recording, and returns the colours that its left edge goes through.
func coloursOf(t *testing.T, recording []byte) []string {
	t.Helper()
	return inBrowser[[]string](t, "recording", recording, `(async () => {
		const decoder = new ImageDecoder({type: "image/png", data: await (await fetch("/")).arrayBuffer()});
		await decoder.tracks.ready;
		await decoder.completed;
		const canvas = new OffscreenCanvas(1280, 800).getContext("2d"), colours = [];
		for (let i = 0; i < decoder.tracks.selectedTrack.frameCount; i++) {
			const {image} = await decoder.decode({frameIndex: i});
			if (image.displayWidth !== 1280) throw new Error("a frame is not full-size");
			canvas.drawImage(image, 0, 0);
			image.close();
			const colour = canvas.getImageData(4, 400, 1, 1).data.slice(0, 3).join();
			if (colour !== colours.at(-1)) colours.push(colour);
		}
		return colours;
	})()`)
}
