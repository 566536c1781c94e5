package cli

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belljar/app/client"
)

func TestParsePlace(t *testing.T) {
	for _, test := range []struct {
		goos, arg string
		want      place
	}{
		{"linux", "box:a:b", place{true, "box", "a:b"}},
		{"linux", "box:", place{true, "box", "~/"}},
		{"linux", ":x", place{true, "", "x"}},
		{"linux", "local:box:x", place{true, "local:box", "x"}},
		{"linux", "local:/x", place{true, "local", "/x"}},
		{"linux", "c:x", place{true, "c", "x"}},
		{"linux", "./a:b", place{path: "./a:b"}},
		{"linux", "notes 12:30.txt", place{path: "notes 12:30.txt"}},
		{"windows", `C:\Users\x`, place{path: `C:\Users\x`}},
		{"windows", "d:x", place{path: "d:x"}},
		{"windows", `\\?\C:\x`, place{path: `\\?\C:\x`}},
		{"windows", "local:c:x", place{true, "local:c", "x"}},
	} {
		if got := parsePlace(test.arg, test.goos); got != test.want {
			t.Errorf("%s on %s: %+v", test.arg, test.goos, got)
		}
	}
}

// scriptFolder makes "top" a guest's folder with these entries. Folders below it
// hold one file, and every file says "guest".
func scriptFolder(t *testing.T, entries ...client.DirEntry) {
	scriptDaemon(t, func(r *http.Request) any {
		switch {
		case path.Base(r.URL.Path) == "files":
			return "guest"
		case r.FormValue("path") == "top":
			return client.Dir{Entries: entries}
		}
		return client.Dir{Entries: []client.DirEntry{{Name: "inner", Type: "file"}}}
	})
}

func filesBelow(t *testing.T, dir string) (names []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func FuzzGuestNamesStayInTheTarget(f *testing.F) {
	for _, seed := range []string{"..", "../x", "../../x", ".", "", "a/../../x", `..\x`, "CON", "a:b", "a\x00b", "fine"} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, name string, folder bool) {
		scriptFolder(t, client.DirEntry{Name: name, Type: map[bool]string{true: "dir", false: "file"}[folder]})
		dir := t.TempDir()
		got := run(t, "cp", "box:top", filepath.Join(dir, "a", "b", "target"))
		files := filesBelow(t, dir)
		if slices.ContainsFunc(files, func(name string) bool { return !strings.HasPrefix(name, "a/b/target/") }) || (got.status == 0) != (len(files) == 1) {
			t.Errorf("wrote %q; %+v", files, got)
		}
	})
}

func TestDownloadDoesNotWriteThroughLinks(t *testing.T) {
	outside, target := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(target, "folder")); err != nil {
		t.Skip("links cannot be made here:", err)
	}
	must(t, os.Symlink(filepath.Join(outside, "file"), filepath.Join(target, "file")))
	scriptDaemon(t, func(r *http.Request) any {
		return client.Dir{Entries: []client.DirEntry{{Name: "file", Type: "file"}, {Name: "folder", Type: "dir"}}}
	})
	got := run(t, "cp", "box:top/.", target)
	if files := filesBelow(t, outside); len(files) > 0 || got.status != statusFailed {
		t.Errorf("wrote %q; %+v", files, got)
	}
}

func TestDownloadKeepsTheFirstOfTwoNamesForOneFile(t *testing.T) {
	scriptFolder(t, client.DirEntry{Name: "a", Type: "file"}, client.DirEntry{Name: "a", Type: "file"})
	if got := run(t, "cp", "box:top", t.TempDir()); !strings.Contains(got.stderr, "cannot tell its name") || !strings.Contains(got.stdout, "1 file") {
		t.Errorf("%+v", got)
	}
}

func TestEndlessFoldersEnd(t *testing.T) {
	scriptDaemon(t, func(*http.Request) any { return client.Dir{Entries: []client.DirEntry{{Name: "d", Type: "dir"}}} })
	if got := run(t, "cp", "box:top", t.TempDir()); !strings.Contains(got.stderr, "nested more than") {
		t.Errorf("%+v", got)
	}
}

func TestABrokenDownloadKeepsTheOldFile(t *testing.T) {
	scriptDaemon(t, func(r *http.Request) any {
		if path.Base(r.URL.Path) == "dir" {
			return client.Error{Code: client.CodeInvalid}
		}
		return func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "half")
		}
	})
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("file", []byte("old"), 0o600))
	got := run(t, "cp", "box:file", ".")
	content, _ := os.ReadFile("file")
	if string(content) != "old" || len(filesBelow(t, ".")) != 1 || !strings.Contains(got.stderr, "broke off after 4 bytes") {
		t.Errorf("%q in %q; %+v", content, filesBelow(t, "."), got)
	}
}
