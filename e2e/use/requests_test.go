//go:build guest

package use

import (
	"bytes"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"net/http"
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/app/settings"
)

func TestMalformedRequestsNameTheirFault(t *testing.T) {
	for _, c := range [][4]string{
		{"POST", "/actions", `{"actions":[{"type":"move","x":1280,"y":0}]}`, "outside"},
		{"POST", "/actions", `{"actions":[{"type":"click","colour":1}]}`, "colour"},
		{"POST", "/actions", `{"actions":[{"type":"key","keys":"ctrl+nope"}]}`, "nope"},
		{"POST", "/actions", `{}`, "actions"},
		{"GET", "/screenshot?format=gif", "", "gif"},
		{"GET", "/screenshot?region=1,2,3", "", "region"},
		{"GET", "/screenshot?region=0,0,0,0", "", "region"},
		{"GET", "/screenshot?region=20,20,-10,-10", "", "region"},
		{"GET", "/screenshot?region=1200,0,100,100", "", "region"},
		{"GET", "/screenshot?scale=1000", "", "scale"},
		{"GET", "/screenshot?settle_ms=-1", "", "settle_ms"},
		{"POST", "/windows/1", `{"action":"shake"}`, "shake"},
		{"POST", "/windows/1", `{"action":"move","x":1}`, "x and y"},
		{"POST", "/windows/1", `{"action":"focus","width":10}`, "width"},
		{"POST", "/exec", `{}`, "command"},
		{"POST", "/exec", `{"command":"true","argv":["true"]}`, "argv"},
		{"POST", "/exec", `{"command":"a\u0000b"}`, "NUL"},
		{"POST", "/exec", `{"command":"true","env":{"A=B":""}}`, "A=B"},
		{"POST", "/exec", `{"command":"true","timeout_s":-1}`, "timeout_s"},
		{"POST", "/exec", `{"command":"true","timeout_s":1e30}`, "timeout_s"},
		{"POST", "/exec", `{"command":"true","encoding":"hex"}`, "hex"},
		{"POST", "/exec", `{"command":"true","encoding":"base64","stdin":"!"}`, "base64"},
		{"GET", "/terminal", "", "WebSocket"},
		{"GET", "/files", "", "path"},
		{"GET", "/files?path=a%00b", "", "NUL"},
		{"GET", "/files?path=a%FFb", "", "UTF-8"},
		{"PUT", "/clipboard", `{"text":1}`, "text"},
	} {
		call(t, c[0], c[1], c[2]).expect(t, http.StatusUnprocessableEntity, c[3])
	}
	call(t, "POST", "/windows/nonsense", `{"action":"focus"}`).expect(t, http.StatusNotFound, "window")
}

func TestOversizedRequestsNameTheirLimit(t *testing.T) {
	long := strings.Repeat
	for _, c := range [][4]string{
		{"POST", "/actions", `{"actions":[` + long(`{"type":"wait"},`, 256) + `{"type":"wait"}]}`, "batch_actions"},
		{"POST", "/actions", `{"actions":[{"type":"type","text":"` + long("a", 100_001) + `"}]}`, "type_chars"},
		{"POST", "/actions", `{"actions":[{"type":"wait","ms":300001}]}`, "wait_ms"},
		{"GET", "/screenshot?timeout_ms=300001", "", "wait_ms"},
		{"POST", "/exec", `{"command":"` + long("a", 121<<10) + `"}`, "command_bytes"},
		{"GET", "/terminal?cols=2001", "", "terminal_side"},
		{"GET", file(long("a/", 2048)), "", "path_bytes"},
		{"PUT", "/clipboard", `{"text":"` + long("a", 4<<20+1) + `"}`, "clipboard_bytes"},
	} {
		call(t, c[0], c[1], c[2]).expect(t, http.StatusRequestEntityTooLarge, c[3])
	}
}

func TestLimitsFollowTheSettings(t *testing.T) {
	put(t, "limits/a", strings.Repeat("a", 1<<20+1))
	put(t, "limits/b", "")
	check(t, daemon.Agent.SetClipboard(t.Context(), box(t), "ab"))
	for _, limit := range []settings.Limit{settings.FileMB, settings.DirEntries, settings.ClipboardBytes, settings.Processes} {
		daemon.Set(t, limit.Key, 1)
		defer daemon.Set(t, limit.Key, limit.Default)
	}
	call(t, "GET", file("limits/a"), "").expect(t, http.StatusRequestEntityTooLarge, "file_mb")
	call(t, "GET", "/dir?path=limits", "").expect(t, http.StatusOK, `"truncated":true`)
	call(t, "GET", "/clipboard", "").expect(t, http.StatusRequestEntityTooLarge, "clipboard_bytes")

	unsized := io.MultiReader(strings.NewReader(strings.Repeat("b", 1<<20+1)))
	if err := daemon.Agent.WriteFile(t.Context(), box(t), "limits/b", unsized); err == nil || !strings.Contains(err.Error(), "file_mb") {
		t.Errorf("an upload of unstated size ended with %v", err)
	}
	if got := call(t, "GET", file("limits/b"), ""); got.body != "" {
		t.Errorf("a refused upload left %d bytes", len(got.body))
	}

	only := background(t, box(t), "sleep 506")
	call(t, "POST", "/exec", `{"command":"true","background":true}`).expect(t, http.StatusInsufficientStorage, "limits.processes")
	check(t, daemon.Agent.StopProcess(t.Context(), box(t), only))
}

func TestAnUploadIsRefusedBeforeItsBody(t *testing.T) {
	for _, c := range []struct {
		path   string
		length int64
		status int
	}{{"huge", 1 << 40, http.StatusRequestEntityTooLarge}, {"/etc/passwd", 1 << 30, http.StatusForbidden}} {
		req := request(t, http.MethodPut, file(c.path), "")
		silent, _ := io.Pipe()
		req.Body, req.ContentLength = silent, c.length
		resp := open(t, req)
		_ = resp.Body.Close()
		if resp.StatusCode != c.status {
			t.Errorf("%s: got %s", c.path, resp.Status)
		}
	}
}

func TestABadScreenshotOptionRunsNoAction(t *testing.T) {
	call(t, "POST", "/actions", `{"actions":[{"type":"move","x":11,"y":22}]}`).expect(t, http.StatusOK, `"results":[{"ok":true}]`)
	call(t, "POST", "/actions", `{"actions":[{"type":"move","x":99,"y":99}],"screenshot":{"quality":101}}`).expect(t, http.StatusUnprocessableEntity, "quality")
	call(t, "GET", "/cursor", "").expect(t, http.StatusOK, `{"x":11,"y":22}`)
}

func TestScreenshotOptions(t *testing.T) {
	options := client.ScreenshotOptions{Format: "JPG", Region: "10, 20, 400, 200", Scale: 0.5, SettleMS: new(50), TimeoutMS: new(30_000)}
	direct, err := daemon.Agent.Screenshot(t.Context(), box(t), options)
	check(t, err)
	failing := []client.Action{{Type: client.ActionOpen, Target: "/absent"}, {Type: client.ActionClick}}
	batch, err := daemon.Agent.Act(t.Context(), box(t), client.ActionsRequest{Actions: failing, Screenshot: &options})
	check(t, err)
	if len(batch.Results) != 1 || batch.Err() == nil {
		t.Errorf("the results are %+v", batch.Results)
	}
	for _, shot := range []*client.Screenshot{direct, batch.Screenshot} {
		picture, format, err := image.DecodeConfig(bytes.NewReader(shot.Data))
		if err != nil || format != "jpeg" || picture.Width != 200 || picture.Height != 100 {
			t.Errorf("the picture is a %s of %+v, %v", format, picture, err)
		}
		if shot.Format != "jpeg" || shot.Width != 200 || shot.Height != 100 || !shot.Settled {
			t.Errorf("it is described as a %s of %d×%d, settled: %v", shot.Format, shot.Width, shot.Height, shot.Settled)
		}
	}
	if got := call(t, "GET", "/screenshot?settle_ms=200000&timeout_ms=1", "").header.Get(client.HeaderSettled); got != "false" {
		t.Errorf("at its time-out, a screenshot is marked %q", got)
	}
}
