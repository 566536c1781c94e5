//go:build guest && unix

package folders_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/e2e/rig"
)

// useOwnDaemon is for a test that ends its daemon.
func useOwnDaemon(t *testing.T) {
	shared := daemon
	daemon = rig.Start(t, rig.Options{})
	t.Cleanup(func() { daemon = shared })
}

func (f *folder) create(req client.CreateRequest) {
	f.t.Helper()
	req.MemoryMB, req.Folders = 1024, []client.Folder{{Path: f.dir}}
	ctx, cancel := context.WithTimeout(f.t.Context(), rig.BootTimeout)
	defer cancel()
	s, err := daemon.Owner.Create(ctx, req)
	must(f.t, err)
	f.ref = s.ID
}

// This ends the sandbox that the other tests share.
func TestChangesOutlastExpiry(t *testing.T) {
	f := newFolder(t, "expiry", files{})
	f.share()
	f.run(`echo last > a.txt`)
	belljar(t, 0, "lifetime", "box", "1s")
	rig.Eventually(t, 30*time.Second, func() error {
		if _, err := daemon.Owner.Get(t.Context(), f.ref); !client.IsCode(err, client.CodeNotFound) {
			return errors.New("the sandbox has not expired")
		}
		return nil
	})
	f.apply(f.lists(files{"a.txt": "added"}))
	f.has(files{"a.txt": "last\n"})
	box = ""
}

func TestChangesOutlastACrashAndADelete(t *testing.T) {
	useOwnDaemon(t)
	f := newFolder(t, "crash", files{"a.txt": "a", "same.txt": "same"})
	f.create(client.CreateRequest{Name: "kept", Persistent: new(true)})
	began := time.Now()
	f.run(`echo before > a.txt; sync`)
	awaitNote(t, f.ref, "the held change", func(e client.TimelineEvent) bool { return e.Kind == client.KindFile && e.Path == "crash/a.txt" })
	daemon.Kill()
	killed := time.Now()
	daemon.Restart(t)
	if changes := f.lists(files{"a.txt": "modified"}); changes.Live || changes.AsOf.Before(began) || changes.AsOf.After(killed) {
		t.Errorf("after a crash between %v and %v: %+v", began, killed, changes)
	}
	contains(t, belljar(t, 0, "review"), "as of")

	f.write(files{"same.txt": "the host's later edit"})
	belljar(t, 0, "resume")
	f.lists(files{"a.txt": "modified"})
	if got := f.run(`cat same.txt; for i in $(seq 300); do echo $i > $i; done`); got != "same" {
		t.Errorf("the copy was made anew: %q", got)
	}
	contains(t, belljar(t, 0, "rm", "kept"), "belljar review "+f.ref)
	history, err := daemon.Owner.History(t.Context())
	must(t, err)
	if !slices.ContainsFunc(history.Sandboxes, func(s client.PastSandbox) bool { return s.ID == f.ref && s.Changes && s.Unreviewed }) {
		t.Errorf("the history is %+v", history)
	}
	belljar(t, 0, "review", "apply", "kept", "--json")
	want := files{"a.txt": "before\n", "same.txt": "the host's later edit"}
	for i := 1; i <= 300; i++ {
		want[strconv.Itoa(i)] = strconv.Itoa(i) + "\n"
	}
	f.has(want)
}

func TestAQuitDuringAReviewLosesNothing(t *testing.T) {
	useOwnDaemon(t)
	f := newFolder(t, "quit", files{"a.txt": "a"})
	f.git("init", "-b", "main")
	f.create(client.CreateRequest{Name: "q"})
	f.run(`echo reviewed > a.txt`)
	reviewed := f.lists(files{"a.txt": "modified"})

	// Neither a takeover nor a suspension keeps the last changes back.
	must(t, daemon.Owner.TakeOver(t.Context(), f.ref))
	tip := f.run(`echo last > b.txt; git add .; git -c user.name=A -c user.email=a@a.test commit -qm Last; git rev-parse HEAD`)
	_, err := daemon.Owner.Suspend(t.Context(), f.ref)
	must(t, err)
	daemon.Restart(t)
	f.apply(reviewed)
	f.apply(f.lists(files{"b.txt": "added", ".git/refs/heads/belljar/q-main": "added"}))
	contains(t, tip, f.git("rev-parse", "belljar/q-main"))
	must(t, os.RemoveAll(f.dir+"/.git"))
	f.has(files{"a.txt": "reviewed\n", "b.txt": "last\n"})
}
