//go:build guest && linux

// Package install tests the Makefile as a newcomer uses it.
package install

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/e2e/rig"
)

// shell runs commands in a copy of the checkout, with a home of its own and no display.
type shell struct {
	t   *testing.T
	dir string
	env []string
}

func (s *shell) run(name string, args ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	// A daemon that kept make's output open would hang "make run | tee".
	cmd.WaitDelay = 10 * time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

// quitLater makes sure that no daemon outlives a failure.
func (s *shell) quitLater(program string) {
	s.t.Cleanup(func() {
		cmd := exec.Command(program, "quit")
		cmd.Env = s.env
		_ = cmd.Run() // The program may be gone, and then so is its daemon.
	})
}

func freshCheckout(t *testing.T) *shell {
	s := &shell{t: t, dir: filepath.Join(t.TempDir(), "my checkout")}
	s.env = append(os.Environ(), "DISPLAY=", "WAYLAND_DISPLAY=", "MAKEFLAGS=", "MAKELEVEL=", "DESTDIR=",
		"npm_config_prefer_offline=true", "BELLJAR_HOME="+t.TempDir(), "BELLJAR_IMAGES="+rig.Images(t))
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(s.dir, 0o755); err != nil {
		t.Fatal(err)
	}
	s.run("sh", "-c", `tar -c -C "$0" --exclude=./.git --exclude=./bin --exclude=./build --exclude=./dist \
		--exclude=node_modules --exclude=./ui/viewer/bundle/www . | tar -x`, checkout)
	return s
}

func TestRunThenInstall(t *testing.T) {
	s := freshCheckout(t)
	s.quitLater(filepath.Join(s.dir, "bin/belljar"))
	runTwice(t, s)
	rebuildUnderTheDaemon(t, s)
	s.run("bin/belljar", "quit")

	prefix, staged := filepath.Join(t.TempDir(), "prógram files"), t.TempDir()
	s.run("make", "install", "PREFIX="+prefix)
	s.run("make", "install", "PREFIX=/usr", "DESTDIR="+staged)
	if got, want := names(files(t, staged+"/usr")), names(files(t, prefix)); !slices.Equal(got, want) {
		t.Errorf("staged %q, installed %q", got, want)
	}
	s.run("make", "uninstall", "PREFIX=/usr", "DESTDIR="+staged)
	if left := files(t, staged); len(left) > 0 {
		t.Errorf("uninstall left %q", names(left))
	}

	if err := os.RemoveAll(s.dir); err != nil {
		t.Fatal(err)
	}
	s.dir = t.TempDir()
	belljar := filepath.Join(prefix, "bin/belljar")
	s.quitLater(belljar)
	if out := s.run(belljar, "run", "--", "id"); !strings.Contains(out, "uid=1000(user)") {
		t.Errorf("the installed copy's sandbox said %q", out)
	}
	s.run(filepath.Join(prefix, "bin/belljar-tray"), "-help")
}

const (
	viewerLink = "#ticket="
	staleNote  = "but the running daemon is"
)

func runTwice(t *testing.T, s *shell) {
	if out := s.run("make", "run"); !strings.Contains(out, viewerLink) {
		t.Errorf("the first run printed no link:\n%s", out)
	}
	before := files(t, s.dir)
	out := s.run("make", "run")
	for name, changed := range files(t, s.dir) {
		if !changed.Equal(before[name]) {
			t.Errorf("the second run wrote %s", name)
		}
	}
	for _, unwanted := range []string{"go build", "npm", "Installing", staleNote} {
		if strings.Contains(out, unwanted) {
			t.Errorf("the second run printed %q:\n%s", unwanted, out)
		}
	}
	if !strings.Contains(out, viewerLink) {
		t.Errorf("the second run printed no link:\n%s", out)
	}
	if list := s.run("bin/belljar", "ls", "--json"); strings.Count(list, `"phase"`) != 1 {
		t.Errorf("want one sandbox, got %s", list)
	}
}

func rebuildUnderTheDaemon(t *testing.T, s *shell) {
	s.run("sh", "-c", "echo '// An edit.' >>app/cmd/belljar/main.go")
	if out := s.run("make", "run"); !strings.Contains(out, staleNote) {
		t.Errorf("nothing says that the daemon runs old code:\n%s", out)
	}
}

// files maps each file under dir to when it was last written.
func files(t *testing.T, dir string) map[string]time.Time {
	t.Helper()
	found := map[string]time.Time{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			found[name] = info.ModTime()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func names(files map[string]time.Time) []string { return slices.Sorted(maps.Keys(files)) }
