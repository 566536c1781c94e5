//go:build guest && unix

package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestCopyAFolderInAndOut(t *testing.T) {
	useBox(t)
	t.Chdir(t.TempDir())
	files := map[string]string{"empty": "", "a b%#é/~": "\xff\x00", "-rf": "dash", "run.sh": "#!/bin/sh\necho ran\n"}
	must(t, os.MkdirAll("tree/a b%#é/nothing", 0o700))
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join("tree", name), []byte(content), 0o700))
	}
	contains(t, ok(t, "cp", "tree", "box:"), "Copied 4 files")
	equal(t, ok(t, "exec", "--", "tree/run.sh"), "ran\n")
	contains(t, ok(t, "files", "ls", "tree"), "a b%#é")

	ok(t, "cp", "-r", ":tree", "back")
	ok(t, "cp", ":~/tree", "back")
	ok(t, "cp", ":tree/.", "contents/")
	for _, dir := range []string{"back", "back/tree", "contents"} {
		for name, content := range files {
			equal(t, read(t, filepath.Join(dir, name)), content)
		}
		_, err := os.Stat(dir + "/a b%#é/nothing")
		must(t, err)
	}
	info, err := os.Stat("back/run.sh")
	must(t, err)
	equal(t, info.Mode()&0o111, 0)

	belljar(t, "files", "rm", "tree").exits(1)
	ok(t, "files", "rm", "-r", "tree")
	belljar(t, "files", "ls", "tree").exits(1)
}

func TestCopyFiles(t *testing.T) {
	useBox(t)
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("one", []byte("1"), 0o600))
	must(t, os.WriteFile("t:wo", []byte("2"), 0o600))
	ok(t, "cp", "one", "./t:wo", ":new/")
	ok(t, "cp", "one", ":new/renamed")
	equal(t, ok(t, "cp", ":new/one", ":new/t:wo", ":new/renamed", "-"), "121")
	ok(t, "cp", ":new/t:wo", "one")
	equal(t, read(t, "one"), "2")

	belljar(t, "cp", "one", "./t:wo", ":new/one").exits(1)
	contains(t, belljar(t, "cp", "missing", ":").exits(1).stderr.String(), "missing")
	contains(t, belljar(t, "cp", ":missing", "one").exits(1).stderr.String(), "missing")
	contains(t, belljar(t, "cp", "one", ":/etc/passwd").exits(1).stderr.String(), "/etc/passwd")
	belljar(t, "cp", ":/dev/zero", "one").exits(1)
	equal(t, read(t, "one"), "2")
}

func TestCopyLeavesLinksOut(t *testing.T) {
	useBox(t)
	t.Chdir(t.TempDir())
	ok(t, "exec", "--", `mkdir odd && cd odd && ln -s /etc "$(printf 'link\033[2J')" && mkfifo fifo && echo x > locked && chmod 0 locked && printf ok > z`)
	out := belljar(t, "cp", ":odd", ".").exits(1)
	contains(t, out.stderr.String(), `odd/link\x1b[2J`, "odd/fifo", "odd/locked")
	entries, err := os.ReadDir("odd")
	must(t, err)
	equal(t, len(entries), 1)
	equal(t, read(t, "odd/z"), "ok")

	must(t, os.WriteFile("private", nil, 0o600))
	must(t, os.Symlink("../private", "odd/link"))
	contains(t, belljar(t, "cp", "odd", ":even").exits(1).stderr.String(), "odd/link")
	equal(t, ok(t, "exec", "--", "ls", "even"), "z\n")
}
