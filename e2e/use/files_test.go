//go:build guest

package use

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"

	host "github.com/shirou/gopsutil/v4/process"

	"belljar/app/client"
)

func file(path string) string { return "/files?path=" + url.QueryEscape(path) }

func put(t *testing.T, path, content string) {
	t.Helper()
	call(t, http.MethodPut, file(path), content).expect(t, http.StatusNoContent, "")
}

func TestFilesKeepTheirNamesAndBytes(t *testing.T) {
	for name, content := range map[string]string{
		"empty": "", "a b+c.txt": "\ufeffa\r\n", "100%41 #1?&": "\x00\xff", "京都 Łódź🙂": "{", "-n \"q\"\n;": "x", " edge ": "y",
	} {
		put(t, "~/new/folder/"+name, content)
		if got := call(t, http.MethodGet, file("/home/user/new/folder/"+name), ""); got.status != http.StatusOK || got.body != content {
			t.Errorf("%q: got %d %q", name, got.status, got.body)
		}
		if got := execute(t, client.ExecRequest{Argv: []string{"stat", "-c%u", "new/folder/" + name}}); got.Stdout != "1000\n" {
			t.Errorf("%q in the guest: %+v", name, got)
		}
	}
}

func TestALargeFileTravelsInFlatMemory(t *testing.T) {
	const size = 200 << 20
	before := daemonMemory(t)
	sent, received := sha256.New(), sha256.New()
	check(t, daemon.Agent.WriteFile(t.Context(), box(t), "large", io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sent)))
	afterPut := daemonMemory(t)
	content, err := daemon.Agent.ReadFile(t.Context(), box(t), "large")
	check(t, err)
	defer content.Close()
	n, err := io.Copy(received, content)
	if got, want := hex.EncodeToString(received.Sum(nil)), hex.EncodeToString(sent.Sum(nil)); err != nil || got != want {
		t.Errorf("got %d bytes with hash %s, %v; want %s", n, got, err, want)
	}
	if grown := max(afterPut, daemonMemory(t)) - before; grown > 50e6 {
		t.Errorf("the daemon grew by %d MB", grown/1e6)
	}
	check(t, daemon.Agent.Remove(t.Context(), box(t), "large"))
}

func daemonMemory(t *testing.T) int64 {
	t.Helper()
	box(t)
	p, err := host.NewProcess(int32(daemon.PID()))
	check(t, err)
	memory, err := p.MemoryInfo()
	check(t, err)
	return int64(memory.RSS)
}

func TestRange(t *testing.T) {
	put(t, "digits", "0123456789")
	for header, want := range map[string][2]string{
		"bytes=2-4": {"234", "bytes 2-4/10"}, "bytes=7-": {"789", "bytes 7-9/10"}, "bytes=-2": {"89", "bytes 8-9/10"},
		"bytes=8-99": {"89", "bytes 8-9/10"}, "bytes=-99": {"0123456789", "bytes 0-9/10"},
	} {
		got := call(t, http.MethodGet, file("digits"), "", "Range", header)
		if got.status != http.StatusPartialContent || got.body != want[0] || got.header.Get("Content-Range") != want[1] {
			t.Errorf("%s: got %d %q %v", header, got.status, got.body, got.header)
		}
	}
	past := call(t, http.MethodGet, file("digits"), "", "Range", "bytes=10-")
	past.expect(t, http.StatusRequestedRangeNotSatisfiable, "invalid")
	if got := past.header.Get("Content-Range"); got != "bytes */10" {
		t.Errorf("Content-Range is %q", got)
	}

	tag := call(t, http.MethodGet, file("digits"), "").header.Get("ETag")
	call(t, http.MethodGet, file("digits"), "", "Range", "bytes=1-", "If-Range", tag).expect(t, http.StatusPartialContent, "")
	put(t, "digits", "9876543210")
	if got := call(t, http.MethodGet, file("digits"), "", "Range", "bytes=1-", "If-Range", tag); got.body != "9876543210" {
		t.Errorf("resuming a file that changed gave %d %q", got.status, got.body)
	}
}

func TestAnUploadReplacesAllOrNothing(t *testing.T) {
	for want, end := range map[string]error{"old": errors.New("aborted"), strings.Repeat("n", 3<<20): nil} {
		put(t, "atomic/file", "old")
		body, sender := io.Pipe()
		done := make(chan error)
		id := box(t)
		go func() { done <- daemon.Agent.WriteFile(t.Context(), id, "atomic/file", body) }()
		_, err := io.WriteString(sender, strings.Repeat("n", 3<<20))
		check(t, err)
		if got := shell(t, "head -c 9 atomic/file"); got != "old" {
			t.Errorf("in mid-upload the file starts with %q", got)
		}
		sender.CloseWithError(end)
		if err := <-done; (err == nil) != (end == nil) {
			t.Errorf("the upload ended with %v", err)
		}
		eventually(t, "no partial file is left", func() bool { return shell(t, "ls -A atomic") == "file\n" })
		if got := call(t, http.MethodGet, file("atomic/file"), ""); got.body != want {
			t.Errorf("got %d bytes, want %d", len(got.body), len(want))
		}
	}
}

func TestWhatIsNotAFileIsAClearError(t *testing.T) {
	shell(t, "mkfifo /tmp/fifo")
	for _, path := range []string{"/tmp", "/tmp/fifo", "/dev/zero"} {
		call(t, http.MethodGet, file(path), "").expect(t, http.StatusUnprocessableEntity, path)
	}
	call(t, http.MethodGet, file("absent"), "").expect(t, http.StatusNotFound, "absent")
	call(t, http.MethodGet, file("/etc/shadow"), "").expect(t, http.StatusForbidden, "/etc/shadow")
	call(t, http.MethodPut, file("/etc/passwd"), "x").expect(t, http.StatusForbidden, "/etc")
	call(t, http.MethodPut, file("/tmp"), "x").expect(t, http.StatusUnprocessableEntity, "/tmp")
}

func TestABrowserNeverRendersAGuestsFile(t *testing.T) {
	put(t, "pagé.html", "<script>alert(1)</script>")
	header := call(t, http.MethodGet, file("pagé.html"), "").header
	for name, want := range map[string]string{
		"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff",
		"Content-Disposition": "attachment; filename*=utf-8''pag%C3%A9.html", "Content-Security-Policy": "sandbox",
	} {
		if got := header.Get(name); !strings.Contains(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestListingAndDeleting(t *testing.T) {
	shell(t, "mkdir -p list/b && printf abc >list/a && chmod 640 list/a && ln -s a list/c")
	dir, err := daemon.Agent.ReadDir(t.Context(), box(t), "~/list")
	check(t, err)
	var got string
	for _, entry := range dir.Entries {
		got += entry.Name + ":" + entry.Type + " "
	}
	if dir.Path != "/home/user/list" || got != "a:file b:dir c:link " || dir.Entries[0].Size != 3 || dir.Entries[0].Mode != "0640" {
		t.Errorf("got %+v", dir)
	}
	call(t, http.MethodGet, "/dir?path=list/b", "").expect(t, http.StatusOK, `"entries":[]`)
	call(t, http.MethodGet, "/dir", "").expect(t, http.StatusOK, `"path":"/home/user"`)
	call(t, http.MethodDelete, file("list"), "").expect(t, http.StatusUnprocessableEntity, "list")
	check(t, daemon.Agent.RemoveAll(t.Context(), box(t), "list"))
	call(t, http.MethodGet, "/dir?path=list", "").expect(t, http.StatusNotFound, "not_found")
}
