//go:build guest && unix

// Package folders_test shares folders with real guests, and reviews what they do.
package folders_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

var (
	daemon *rig.Rig
	// box is the sandbox that most tests share, each with a folder of its own.
	box string
)

func TestMain(m *testing.M) {
	var err error
	if daemon, err = rig.Launch(rig.Options{}); err != nil {
		log.Fatal(err)
	}
	if parent, err = os.MkdirTemp("", "belljar-folders-"); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	if err := daemon.Close(); err != nil {
		log.Fatal(err)
	}
	_ = os.RemoveAll(parent)
	os.Exit(status)
}

// parent holds the tests' folders, which stay shared until the end.
var parent string

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type files = map[string]string

// folder is one of the host's, shared with the sandbox ref.
type folder struct {
	t         *testing.T
	ref       string
	name, dir string
}

func newFolder(t *testing.T, name string, content files) *folder {
	f := &folder{t: t, name: name, dir: filepath.Join(parent, name)}
	must(t, os.Mkdir(f.dir, 0o755))
	f.write(content)
	return f
}

func useBox(t *testing.T) string {
	t.Helper()
	if box == "" {
		s, err := daemon.Boot(client.CreateRequest{Name: "box", MemoryMB: 1024, DiskGB: 2})
		must(t, err)
		box = s.ID
	}
	ref := box
	t.Cleanup(func() {
		if left, err := daemon.Owner.Changes(context.Background(), ref); err == nil {
			must(t, daemon.Owner.Discard(context.Background(), ref, client.ApplyRequest{Revision: left.Revision}))
		}
	})
	return box
}

func (f *folder) share() *client.SharedFolder {
	f.t.Helper()
	f.ref = useBox(f.t)
	shared, err := daemon.Owner.Share(f.t.Context(), f.ref, client.Folder{Path: f.dir}, nil)
	must(f.t, err)
	return shared
}

func (f *folder) write(content files) {
	f.t.Helper()
	for name, text := range content {
		must(f.t, os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o755))
		must(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644))
	}
}

// has compares all that is in the host's folder.
func (f *folder) has(want files) {
	f.t.Helper()
	got := files{}
	must(f.t, fs.WalkDir(os.DirFS(f.dir), ".", func(p string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(filepath.Join(f.dir, p))
			got[p] = string(content)
		}
		return err
	}))
	if !maps.Equal(got, want) {
		f.t.Errorf("the host has %q, want %q", got, want)
	}
}

// run runs a script in the guest's copy.
func (f *folder) run(script string) string {
	f.t.Helper()
	return daemon.Run(f.t, f.ref, "set -e; cd ~/Shared/'"+f.name+"'\n"+script)
}

// lists compares the changes, each as its kind and marks.
func (f *folder) lists(want files) *client.Changes {
	f.t.Helper()
	changes, err := daemon.Owner.Changes(f.t.Context(), f.ref)
	must(f.t, err)
	got := files{}
	for _, c := range changes.Changes {
		words := c.Kind
		switch {
		case c.Refused:
			words = "refused"
		case c.Protected:
			words += " protected"
		case c.Conflict:
			words += " conflict"
		case c.Ignored:
			words += " ignored"
		}
		got[strings.TrimPrefix(c.Path, f.name+"/")] = words
	}
	if !maps.Equal(got, want) || len(changes.Warnings) > 0 {
		f.t.Errorf("the changes are\n%q, want\n%q\n%+v", got, want, changes)
	}
	return changes
}

func (f *folder) apply(changes *client.Changes, paths ...string) *client.ApplyResult {
	f.t.Helper()
	for i := range paths {
		paths[i] = f.name + "/" + paths[i]
	}
	result, err := daemon.Owner.Apply(f.t.Context(), f.ref, client.ApplyRequest{Revision: changes.Revision, Paths: paths})
	must(f.t, err)
	return result
}

func (f *folder) git(args ...string) string {
	f.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", f.dir, "-c", "user.name=Owner", "-c", "user.email=owner@a.test"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func command(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, daemon.Program, args...)
	cmd.Env = daemon.Env
	return cmd
}

// belljar returns all that a command prints, which must end with that status.
func belljar(t *testing.T, status int, args ...string) string {
	t.Helper()
	cmd := command(t, args...)
	out, _ := cmd.CombinedOutput()
	if t.Logf("belljar %q\n%s", args, out); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("it ended with %v, want status %d", cmd.ProcessState, status)
	}
	return string(out)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// awaitNote waits for a timeline entry, which asks nothing of the guest.
func awaitNote(t *testing.T, ref, what string, match func(client.TimelineEvent) bool) {
	t.Helper()
	rig.Eventually(t, 20*time.Second, func() error {
		page, err := daemon.Owner.Timeline(t.Context(), ref, client.TimelineQuery{})
		if err == nil && !slices.ContainsFunc(page.Events, match) {
			err = fmt.Errorf("the timeline lacks %s", what)
		}
		return err
	})
}
