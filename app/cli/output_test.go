package cli

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"belljar/app/client"
)

const escapes = "a\x1b]0;x\a\u009b2J\r\u202e\x7f"

func FuzzGuestTextStaysText(f *testing.F) {
	for _, seed := range []string{escapes, "\x9b", "two\nlines", "日本語 👍🏽"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if shown := plain(text); strings.ContainsFunc(shown, actsOnTerminal) || !utf8.ValidString(shown) {
			t.Errorf("shown as %q", shown)
		}
		var out bytes.Buffer
		var back string
		must(t, (&app{stdout: &out}).printJSON(text))
		must(t, json.Unmarshal(out.Bytes(), &back))
		if strings.ContainsFunc(strings.TrimSpace(out.String()), actsOnTerminal) || utf8.ValidString(text) && back != text {
			t.Errorf("as JSON: %q", &out)
		}
	})
}

func TestNoCommandPassesEscapesOn(t *testing.T) {
	sandbox := client.Sandbox{Name: "box", StopReason: escapes}
	scriptDaemon(t, func(r *http.Request) any {
		return map[string]any{
			"sandboxes": client.SandboxList{Sandboxes: []client.Sandbox{sandbox}, Warnings: []string{escapes}},
			"box":       sandbox,
			"windows":   client.WindowList{Windows: []client.Window{{Title: escapes}}},
			"dir":       client.Dir{Entries: []client.DirEntry{{Name: escapes, Type: "link"}}},
			"cursor":    client.Error{Code: "guest_failed", Detail: escapes, Hint: escapes},
			"actions":   client.ActionsResponse{Results: []client.ActionResult{{Error: escapes}}},
		}[path.Base(r.URL.Path)]
	})
	t.Chdir(t.TempDir())
	for _, line := range []string{"ls", "show box", "windows box", "files ls box x", "cp box:x y", "cursor box", "open box x"} {
		for flag, want := range map[string]string{"": `a\x1b]0;x\a\u009b2J\r\u202e\x7f`, "--json": `\u009b2J\r\u202e\u007f`} {
			got := run(t, strings.Fields(line+" "+flag)...)
			text := strings.ReplaceAll(got.stdout+got.stderr, "\n", "")
			if strings.ContainsFunc(text, actsOnTerminal) || !strings.Contains(text, want) {
				t.Errorf("%s: %q", line+" "+flag, text)
			}
		}
	}
}

func TestColumnsAlignWideCharacters(t *testing.T) {
	if got := columns([][]string{{"日本", "x"}, {"a", ""}, {"b", "y"}}); got != "日本  x\na\nb     y\n" {
		t.Errorf("got %q", got)
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]int{"90": 90, "1H 30m": 5400, "Never": 0, "0": 0, "0.2s": 1, "-1": -1, "": -1, "nan": -1, "1e99": -1} {
		if got, err := parseSeconds(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
	for d, want := range map[time.Duration]string{-time.Second: "0s", 90 * time.Second: "1m30s", 30 * time.Minute: "30m", 2*time.Hour - time.Second: "2h", 70 * time.Minute: "1h10m"} {
		if got := shortDuration(d); got != want {
			t.Errorf("%v: %s", d, got)
		}
	}
}
