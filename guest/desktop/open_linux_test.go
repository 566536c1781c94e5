package desktop

import (
	"strings"
	"testing"
)

func TestWhatATargetOpens(t *testing.T) {
	exists := func(path string) bool { return strings.HasSuffix(path, "notes.txt") || path == "/home/user" }
	for target, want := range map[string]string{
		"Browser":              "/usr/local/bin/chromium",
		"python3":              "python3",
		"HTTPS://a.test/?q=1":  "/usr/local/bin/chromium HTTPS://a.test/?q=1",
		"about:blank":          "/usr/local/bin/chromium about:blank",
		"example.com/a":        "/usr/local/bin/chromium https://example.com/a",
		"bücher.example":       "/usr/local/bin/chromium https://bücher.example",
		"localhost:8000":       "/usr/local/bin/chromium http://localhost:8000",
		"127.0.0.1:8000/x":     "/usr/local/bin/chromium http://127.0.0.1:8000/x",
		"notes.txt":            "/usr/bin/gio open /home/user/notes.txt",
		"--help notes.txt":     "/usr/bin/gio open /home/user/--help notes.txt",
		"~":                    "/usr/bin/gio open /home/user",
		"--no-sandbox.example": "/usr/local/bin/chromium https://--no-sandbox.example",
		"~/missing.txt":        "",
		"":                     "",
	} {
		if argv, _, err := resolveTarget(target, exists); strings.Join(argv, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", target, argv, err)
		}
	}
}
