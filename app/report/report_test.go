package report

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/selftest"
)

func unchanged(text string) string { return text }

func TestAReportKeepsWhatFailedAndNothingPrivate(t *testing.T) {
	h := home.Home(t.TempDir())
	var text bytes.Buffer
	log := slog.New(slog.NewTextHandler(&text, nil))
	log.Info("listening", "url", "http://127.0.0.1:7733", "version", "v1.2.3", "pid", 7)
	log.Info("created", "sandbox", "sb_1", "name", "divorce", "by", "Zoë's laptop")
	log.Info("secret stored", "name", "swissbank", "store", "file")
	log.Warn("a machine failed", "reason", "Sandbox DIVORCE hung", "console", "root: PRIVATE")
	log.Warn("new", "unheard_of", "PRIVATE")
	for _, cause := range []error{
		&fs.PathError{Op: "open", Path: "/home/me/My PRIVATE Taxes/a b.pdf", Err: fs.ErrPermission},
		&fs.PathError{Op: "openat", Path: "my PRIVATE diary", Err: errors.New("no space left on device")},
		&fs.PathError{Op: "CreateFile", Path: `C:\Users\me\PRIVATE things\x`, Err: fs.ErrNotExist},
		errors.New(`Get "https://me:PRIVATE@a.test/?q=1": dial tcp 203.0.113.9:443: i/o timeout`),
		errors.New("lookup PRIVATE-clinic.example on [2001:db8::53]:53: no such host"),
		errors.New("the key sk-ant-PRIVATE0123456789abcdefghij of PRIVATE@example.com is not swissbank"),
		errors.New("“PRIVATE words” and 'PRIVATE more' in PRIVATE.docx"),
	} {
		log.Error("call failed", "route", "GET /v1/sandboxes/{ref}", "code", "internal", "cause", cause)
	}
	for name, content := range map[string]string{
		"logs/belljar.log": text.String(), "logs/belljar-2026-01-02T03-04-05.000.log": text.String(),
		"logs/crash.log": "panic: open /home/me/PRIVATE: gone\r\n\r\ngoroutine 7 [running]:\nbelljar/app/gate.(*conn).plan(0xc000PRIVATE)\n\tbelljar/app/gate/route.go:41 +0x1d\n",
		"owner.token":    "PRIVATE", "config.toml": "PRIVATE", "secrets.json": "PRIVATE", "logs/other.txt": "PRIVATE",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(h.Dir(), name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(h.Dir(), name), []byte(content), 0o600))
	}

	packed, err := Pack(h, Findings{SelfTest: &selftest.Report{Passed: true}, Runtimes: []client.Runtime{{Name: "qemu", Detail: "No room in " + h.Dir()}}})
	require.NoError(t, err)
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	require.NoError(t, err)
	var names []string
	var all string
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		require.NoError(t, err)
		names, all = append(names, file.Name), all+string(content)
	}
	require.ElementsMatch(t, []string{"README.txt", "about.json", "selftest.json", "logs/belljar.log", "logs/belljar-2026-01-02T03-04-05.000.log", "logs/crash.log"}, names)
	for _, private := range []string{"PRIVATE", "divorce", "DIVORCE", "Zoë", "swissbank", "203.0.113", "db8", "a.test", h.Dir()} {
		require.NotContains(t, all, private)
	}
	for _, useful := range []string{
		"version=v1.2.3", "sandbox=sb_1", "Sandbox <name> hung", "permission denied", "no space left on device", "timeout", "no such host",
		"GET /v1/sandboxes/{ref}", "belljar/app/gate.(*conn).plan\n\tbelljar/app/gate/route.go:41\n", `"passed": true`, "No room in <folder>",
	} {
		require.Contains(t, all, useful)
	}
}

func TestNoPartOfAPathIsLeft(t *testing.T) {
	part := rapid.StringMatching(`[a-zé字 ',()_-]{0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SampledFrom([]string{"/", `C:\`, "a/"}).Draw(t, "root") + part.Draw(t, "before") + "PRIVATE" + part.Draw(t, "after")
		cause := fmt.Errorf("sharing: %w", &fs.PathError{Op: rapid.SampledFrom([]string{"open", "walk"}).Draw(t, "op"), Path: path, Err: fs.ErrPermission})
		var line bytes.Buffer
		slog.New(slog.NewTextHandler(&line, nil)).Warn("failed", "error", cause)
		got := newScrubber(unchanged, nil).log(line.String())
		require.NotContains(t, got, "PRIVATE")
		require.Contains(t, got, "permission denied")
	})
}

func FuzzAFieldThatIsNotKnownIsLeftOut(f *testing.F) {
	f.Add("x", "a b")
	f.Add(`" code="`, "\ntime=1 code=")
	f.Fuzz(func(t *testing.T, name, console string) {
		var line bytes.Buffer
		slog.New(slog.NewTextHandler(&line, nil)).Warn("failed", "name", name+"PRIVATE", "console", console+"PRIVATE")
		got := newScrubber(unchanged, map[string]string{"": line.String()}).log(line.String())
		if strings.Contains(got, "PRIVATE") || strings.Count(got, "\n") != 1 {
			t.Fatal(got)
		}
	})
}
