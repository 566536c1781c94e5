//go:build guest && unix

package folders_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

func TestChangesAreListedAppliedAndUndone(t *testing.T) {
	hidden := files{".env.local": "A=secret", ".ssh/id_ed25519": "secret", "old/tls.key": "secret", "deploy": "-----BEGIN OPENSSH PRIVATE KEY-----\nsecret"}
	before := files{"edit.txt": "one\ntwo\n", "old/gone.txt": "gone", "京都 #1.txt": "kept"}
	f := newFolder(t, "Steuer für 2024", before)
	f.write(hidden)
	shared := f.share()
	if shared.Files != 3 || len(shared.Hidden) != 4 {
		t.Errorf("%+v", shared)
	}
	if got := f.run(`grep -rl secret . || true; grep -c Shared /proc/mounts || true; cat 京都*`); got != "0\nkept" {
		t.Errorf("the guest has %q", got)
	}
	f.run(`printf 'one\n2\n' > edit.txt; rm -r old; mkdir new; echo new > new/added.txt; : > empty; echo planted > .env.local`)
	changes := f.lists(files{"edit.txt": "modified", "old/gone.txt": "deleted", "new/added.txt": "added", "empty": "added", ".env.local": "refused"})
	maps.Copy(before, hidden)
	f.has(before)
	diff, err := daemon.Owner.Diff(t.Context(), f.ref, "", f.name+"/edit.txt")
	must(t, err)
	contains(t, diff.Diff, "-two\n+2\n")

	f.run(`echo 'after the review' > edit.txt`)
	result := f.apply(changes)
	after := files{"edit.txt": "one\n2\n", "new/added.txt": "new\n", "empty": "", "京都 #1.txt": "kept"}
	maps.Copy(after, hidden)
	f.has(after)
	f.lists(files{"edit.txt": "modified", ".env.local": "refused"})

	_, err = daemon.Owner.Undo(t.Context(), f.ref, result.ID)
	must(t, err)
	f.has(before)
}

func TestHostileNamesLandNowhere(t *testing.T) {
	f := newFolder(t, "hostile", files{"notes.txt": "notes", "README": "read"})
	must(t, os.Symlink("/etc/passwd", f.dir+"/outside"))
	if shared := f.share(); len(shared.Skipped) != 1 || shared.Skipped[0].Path != "outside" {
		t.Errorf("%+v", shared)
	}
	must(t, os.Remove(f.dir+"/outside"))
	f.run(`mkdir -p .GIT/hooks .git. .vscode
		for name in .GIT/hooks/x .git./config GIT~1 CON a:b twin TWIN readme '..\x' "$(printf 'a\033[2Jb')" "$(printf 'bad\377')" tool; do echo x > "$name"; done
		ln -s ../x up; ln -s /etc/passwd absolute; chmod +x tool; mkfifo pipe
		mv notes.txt .vscode/tasks.json`)
	want := files{"notes.txt": "deleted", ".vscode/tasks.json": "added protected", "tool": "added protected"}
	var refused []string
	for name := range strings.FieldsSeq(".GIT/hooks/x .git./config GIT~1 CON a:b twin TWIN readme ..\\x a\x1b[2Jb bad\uFFFD up absolute") {
		want[name], refused = "refused", append(refused, name)
	}
	changes := f.lists(want)
	if out := belljar(t, 0, "review", "box", "--diff"); strings.Contains(out, "\x1b") || !strings.Contains(out, `a\x1b[2Jb`) {
		t.Errorf("an escape is not shown as text: %q", out)
	}
	f.apply(changes)
	if result := f.apply(changes, refused...); len(result.Applied) > 0 {
		t.Errorf("%+v", result)
	}
	f.has(files{"README": "read"})
	if _, err := os.Lstat(filepath.Join(parent, "x")); err == nil {
		t.Error("a file landed outside the folder")
	}
	f.apply(changes, ".vscode/tasks.json")
	f.has(files{"README": "read", ".vscode/tasks.json": "notes"})
	awaitNote(t, f.ref, "the alert", func(e client.TimelineEvent) bool {
		return e.Alert == client.AlertProtectedWrite && e.Path == "hostile/.vscode/tasks.json"
	})
}

func TestCommitsComeBackAsABranch(t *testing.T) {
	f := newFolder(t, "repo", files{"main.c": "1\n", ".env.example": "A=\n", ".gitignore": "build/\n"})
	f.git("init", "-b", "main")
	f.git("remote", "add", "origin", "https://me:hunter2@a.test/repo.git")
	f.git("add", ".")
	f.git("commit", "-m", "First")
	f.git("gc")
	head := f.git("rev-parse", "HEAD")
	f.share()
	if got := f.run(`grep -rl hunter2 . || true; git remote get-url origin; git status --short`); got != "https://a.test/repo.git\n" {
		t.Errorf("the guest has %q", got)
	}
	tip := f.run(`echo 2 > main.c; mkdir build; echo o > build/main.o
		git commit -qam Second; git rev-parse HEAD
		echo 'touch ran' > .git/hooks/post-checkout; git config core.fsmonitor 'touch ran'`)
	changes := f.lists(files{
		"main.c": "modified", "build/main.o": "added ignored", ".git/refs/heads/belljar/box-main": "added",
		".git/hooks/post-checkout": "added protected", ".git/config": "refused",
	})
	f.apply(changes)
	if got := f.git("rev-parse", "belljar/box-main", "HEAD"); got != tip+head {
		t.Errorf("the branch and HEAD are at %q, want %q", got, tip+head)
	}
	f.git("fsck", "--strict")
	if got := f.git("status", "--short", "--ignored"); got != "M main.c" {
		t.Errorf("the work tree has %q", got)
	}
	contains(t, f.git("remote", "get-url", "origin"), "hunter2")
}

func TestAReadOnlyCopyCannotBeWritten(t *testing.T) {
	f := newFolder(t, "fixed", files{"a.txt": "a", "b.log": "b"})
	f.ref = useBox(t)
	contains(t, belljar(t, 0, "share", "box", f.dir, "--read-only", "--hide", "*.LOG"), "~/Shared/fixed (read-only)", "b.log")
	if got := f.run(`{ echo x > a.txt || touch c || rm -f a.txt || mv ../fixed ../moved || true; } 2>/dev/null; cat ~/Shared/fixed/*`); got != "a" {
		t.Errorf("the guest has %q", got)
	}
	f.write(files{"a.txt": "later"})
	belljar(t, 0, "share", "box", "--refresh")
	if got := f.run(`cat *`); got != "later" {
		t.Errorf("after a refresh the guest has %q", got)
	}
	f.lists(files{})
}

func TestSharingChecksSpaceShowsProgressAndCanBeCancelled(t *testing.T) {
	f := newFolder(t, "large", files{"a": "a", "huge": ""})
	f.ref = useBox(t)
	share := func(ctx context.Context, size int64, progress func(client.Progress)) error {
		must(t, os.Truncate(f.dir+"/huge", size))
		_, err := daemon.Owner.Share(ctx, f.ref, client.Folder{Path: f.dir}, progress)
		return err
	}
	if err := share(t.Context(), 3<<30, func(client.Progress) { t.Error("the copy began") }); !client.IsCode(err, client.CodeNoCapacity) {
		t.Errorf("3 GiB for a disk of 2: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := share(ctx, 1<<30, func(client.Progress) { cancel() }); err == nil {
		t.Error("a cancelled copy succeeded")
	}
	rig.Eventually(t, 20*time.Second, func() error {
		if left := daemon.Run(t, f.ref, "ls -A Shared"); strings.Contains(left, "large") || strings.Contains(left, "incoming") {
			return fmt.Errorf("the guest has %q", left)
		}
		return nil
	})
	var percents []int
	must(t, share(t.Context(), 16<<20, func(p client.Progress) { percents = append(percents, p.Percent) }))
	if len(percents) < 10 || !slices.IsSorted(percents) {
		t.Errorf("the progress was %v", percents)
	}
}

func TestAnAgentNeedsTheOwnersYes(t *testing.T) {
	f := newFolder(t, "asked", files{"a": "given"})
	f.ref = useBox(t)
	if _, err := daemon.Agent.Share(t.Context(), f.ref, client.Folder{Path: f.dir}, nil); !client.IsCode(err, client.CodeForbidden) {
		t.Errorf("an agent's share: %v", err)
	}
	asked, err := daemon.Agent.RequestApproval(t.Context(), f.ref, client.ApprovalRequest{Kind: client.ApprovalFolder, Subject: "the project"})
	must(t, err)
	belljar(t, 0, "allow", asked.ID, "--folder", f.dir)
	s, err := daemon.Owner.Get(t.Context(), f.ref)
	must(t, err)
	if f.run("cat a") != "given" || !slices.ContainsFunc(s.Folders, func(granted client.Folder) bool { return granted.Path == f.dir }) {
		t.Errorf("the sandbox has %+v", s.Folders)
	}
}
