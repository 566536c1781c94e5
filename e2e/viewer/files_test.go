//go:build guest

package viewer

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"
)

func hostFile(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func (p *tab) drop(paths ...string) {
	p.t.Helper()
	drag := func(kind input.DispatchDragEventType) {
		send(p, input.DispatchDragEvent, input.DispatchDragEventParams{
			Type: kind, X: 600, Y: 400, Data: &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1},
		})
	}
	drag(input.DispatchDragEventTypeDragEnter)
	drag(input.DispatchDragEventTypeDragOver)
	p.awaitText("Drop to copy into")
	p.snap("drop")
	drag(input.DispatchDragEventTypeDrop)
}

func TestDroppedFilesArriveAndReplaceNothing(t *testing.T) {
	const name = "résumé #1 100%+.txt"
	dir, large := t.TempDir(), bytes.Repeat([]byte{0, 1, 254, 255, '\r', '\n'}, 1<<20)
	hostFile(t, dir, "Trip/day 1/empty", nil)
	page := view(t, everyGrant)
	page.drop(hostFile(t, dir, name, large), filepath.Join(dir, "Trip"))
	page.awaitText("Copied 2 items")
	page.drop(hostFile(t, dir, name, []byte("newer")))
	page.awaitText("Copied “résumé #1 100%+ (2).txt”")

	require.Equal(t, fmt.Sprintf("%x  -\nnewer", sha256.Sum256(large)),
		daemon.Run(t, shared(t), `cd ~/Downloads && sha256sum <'`+name+`' && cat 'Trip/day 1/empty' 'résumé #1 100%+ (2).txt'`))
}

func TestTheFileBrowserShowsNamesAsTextAndDownloads(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	daemon.Run(t, shared(t), `mkdir -p ~/'<b>Work'/Drafts && cd ~/'<b>Work' && printf '<script>1</script>' >page.html &&
		touch '`+markup+`' .secret "$(printf 'photo\342\200\256gnp.exe')" && head -c 2500000 /dev/zero >'Budget 2027.xlsx' && ln -sf /root locked`)
	page := view(t, everyGrant)
	saved := t.TempDir()
	_, err := chromedp.CallBrowser(page.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: saved})
	require.NoError(t, err)

	// By keyboard: out of the desktop, and on to the next tab.
	page.do(chromedp.KeyEvent(kb.F8 + kb.ArrowRight))
	page.press("<b>Work")
	page.awaitText(markup)
	page.awaitText("photo\uFFFDgnp.exe")
	require.True(t, eval[bool](page, `!document.querySelector("#files img, #files b") && !document.body.innerText.includes(".secret")`))

	page.press("Download page.html")
	await(t, "<script>1</script>", func() string {
		content, _ := os.ReadFile(filepath.Join(saved, "page.html")) // It is not there at first.
		return string(content)
	})
	page.press("locked")
	page.awaitText("Could not download “locked”")
	page.snap("files")

	page.press("Drafts")
	page.awaitText("Nothing here yet")
	page.do(chromedp.SetUploadFiles(chromedp.CSS("input[type=file]"), []string{hostFile(t, t.TempDir(), "note.txt", []byte("hello"))}))
	page.awaitTrue(`document.querySelector("table")?.innerText.includes("note.txt")`)
	require.Equal(t, "hello", daemon.Run(t, shared(t), `cat ~/'<b>Work/Drafts/note.txt'`))
	page.resize(420, 700, 1)
	page.snap("narrow")
}
