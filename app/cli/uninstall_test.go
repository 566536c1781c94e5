package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"

	"belljar/app/home"
)

// standardHome has a setting and an image in it, and nothing of the real user's.
func standardHome(t *testing.T) home.Home {
	t.Cleanup(xdg.Reload)
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	t.Setenv("BELLJAR_HOME", "")
	t.Setenv("BELLJAR_IMAGES", "")
	xdg.Reload()
	h := home.Standard()
	must(t, os.MkdirAll(h.Images(), 0o700))
	must(t, os.WriteFile(filepath.Join(h.Images(), "root"), nil, 0o444))
	must(t, os.WriteFile(h.Config(), []byte("broken = "), 0o600))
	return h
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestUninstallDeletesDataOnlyWhenTold(t *testing.T) {
	h := standardHome(t)
	tray := flock.New(filepath.Join(h.Dir(), "tray.lock"))
	must(t, tray.Lock())
	if got := run(t, "uninstall", "--delete-data"); got.status == 0 || !strings.Contains(got.stderr, "Choose Quit") || !exists(h.Config()) {
		t.Fatalf("with the tray open: %+v", got)
	}
	must(t, tray.Close())
	if got := run(t, "uninstall"); got.status == 0 || !strings.Contains(got.stderr, "--keep-data") || !exists(h.Config()) {
		t.Fatalf("with nobody to ask: %+v", got)
	}
	if got := run(t, "uninstall", "--keep-data"); got.status != 0 || !strings.Contains(got.stdout, "kept in "+h.Dir()) || !exists(h.Config()) {
		t.Fatalf("keeping: %+v", got)
	}
	for range 2 {
		if got := run(t, "uninstall", "--delete-data"); got.status != 0 || exists(h.Dir()) {
			t.Fatalf("deleting: %+v", got)
		}
	}
}

func TestUninstallLeavesTheUsersOwnFolders(t *testing.T) {
	h, documents := standardHome(t), t.TempDir()
	letter := filepath.Join(documents, "letter")
	must(t, os.WriteFile(letter, nil, 0o600))
	t.Setenv("BELLJAR_HOME", documents)
	if got := run(t, "uninstall", "--delete-data"); !strings.Contains(got.stdout, "delete it yourself") || !exists(letter) || !exists(h.Config()) {
		t.Fatalf("a chosen home: %+v", got)
	}
	if runtime.GOOS == "windows" { // Making a link needs a right there.
		return
	}
	t.Setenv("BELLJAR_HOME", "")
	must(t, os.Symlink(documents, filepath.Join(h.Dir(), "link")))
	if got := run(t, "uninstall", "--delete-data"); exists(h.Dir()) || !exists(letter) {
		t.Fatalf("a link in the home: %+v", got)
	}
	must(t, os.Symlink(documents, h.Dir()))
	if got := run(t, "uninstall", "--delete-data"); !strings.Contains(got.stdout, "delete it yourself") || !exists(letter) {
		t.Fatalf("a home that is a link: %+v", got)
	}
}
