package desktop

import (
	"strings"
	"testing"
)

func TestWhatATargetOpens(t *testing.T) {
	exists := func(path string) bool { return strings.HasSuffix(path, "notes.txt") || path == "/home/user" }
	for target, want := range map[string]string{
		"Browser":              "chromium",
		"python3":              "python3",
		"HTTPS://a.test/?q=1":  "chromium HTTPS://a.test/?q=1",
		"about:blank":          "chromium about:blank",
		"example.com/a":        "chromium https://example.com/a",
		"bücher.example":       "chromium https://bücher.example",
		"localhost:8000":       "chromium http://localhost:8000",
		"127.0.0.1:8000/x":     "chromium http://127.0.0.1:8000/x",
		"notes.txt":            "gio open /home/user/notes.txt",
		"--help notes.txt":     "gio open /home/user/--help notes.txt",
		"~":                    "gio open /home/user",
		"--no-sandbox.example": "chromium https://--no-sandbox.example",
		"~/missing.txt":        "",
		"":                     "",
	} {
		if argv, _, err := resolveTarget(target, exists); strings.Join(argv, " ") != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", target, argv, err)
		}
	}
}
