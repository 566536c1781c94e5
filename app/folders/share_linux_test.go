package folders

import (
	"context"
	"os"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"belljar/app/client"
	"belljar/app/fault"
)

func TestKeysStayOnTheHost(t *testing.T) {
	s := newScene(t, `mkdir -p .ssh sub/.AWS .git logs; echo a > a
		for f in .env .ENV.local .ssh/config sub/.AWS/credentials sub/id_rsa tls.pem .npmrc logs/x B.TMP .env.example; do echo x > $f; done
		printf '\357\273\277-----BEGIN RSA PRIVATE KEY-----\r\n' > innocent.txt
		printf '[remote "o"]\nurl = https://me:hunter2@a.test/r\n' > .git/config`)
	shared := s.share(" *.tmp ", `logs\`, "!.env.example")
	s.has(s.copy, tree{"a": "a", ".env.example": "x", ".git/config": "[remote \"o\"]\nurl = https://a.test/r"})
	s.equal(shared.Hidden, "[.ENV.local .env .npmrc .ssh B.TMP logs sub/.AWS sub/id_rsa tls.pem innocent.txt]")
	s.lists()

	before := s.read(s.host)
	s.inGuest(`mkdir .ssh; for f in .env .ssh/config .ssh/new innocent.txt .git/config TLS.PEM new.key; do echo planted > $f; done; ln -s .env peek`)
	changes := s.lists(".env refused", ".ssh/config refused", ".ssh/new refused", "innocent.txt refused", ".git/config refused", "TLS.PEM refused",
		"peek refused", "new.key added protected")
	s.equal(s.apply(changes, "p/.env", "p/.ssh/new", "p/innocent.txt", "p/.git/config", "p/peek").Applied, "[]")
	s.has(s.host, before)
}

func TestWhatCannotBeCopiedIsListed(t *testing.T) {
	s := newScene(t, `echo secret > ../outside; mkdir d; echo a > d/a; mkfifo pipe; echo x > "$(printf 'bad\377')"
		ln -s ../outside up; ln -s "$PWD/../outside" absolute; ln -s .. parent; ln -s parent/outside through; ln -s d/a inside; ln -s loop loop`)
	var skipped []string
	for _, entry := range s.share().Skipped {
		skipped = append(skipped, entry.Path)
	}
	s.equal(skipped, "[absolute bad\xff loop parent through up pipe]")
	s.has(s.copy, tree{"d/a": "a", "inside": "-> d/a"})
	s.lists()
}

func TestAnUnreadableFileIsListed(t *testing.T) {
	s := newScene(t, `echo a > a; echo b > b; mkdir c; chmod 0 b c`)
	if os.Geteuid() == 0 { // Root reads everything, so this thread, which ends with the test, becomes nobody.
		s.onHost(`chown 65534 ../..; chown -R 65534 ..`)
		runtime.LockOSThread()
		must(t, unix.Setfsuid(65534))
		defer func() { must(t, unix.Setfsuid(0)) }()
	}
	s.equal(s.share().Skipped, "[{c It cannot be read: permission denied.} {b It cannot be read: permission denied.}]")
}

func TestBelljarsHomeIsNeverShared(t *testing.T) {
	s := newScene(t, `echo token > ../home/owner.token; ln -s ../home alias`)
	for _, path := range []string{s.Home.Dir(), s.host + "/alias"} {
		s.fails(second(s.Admit([]client.Folder{{Path: path}})), fault.Invalid, "Belljar's own")
	}
	shared, err := s.Share(s.ctx, s.guest, client.Folder{Path: s.host + "/.."})
	must(t, err)
	s.equal(shared.Hidden, "[home]")
}

func TestFoldersAsPeopleNameThem(t *testing.T) {
	s := newScene(t, `mkdir 'Ü b' sub sub/P; touch file`)
	t.Setenv("HOME", s.host)
	for _, typed := range []string{s.host + "/Ü b/", ` "` + s.host + `/Ü b" `, "~/Ü b", "file://" + s.host + "/%C3%9C%20b"} {
		admitted, err := s.Admit([]client.Folder{{Path: typed}})
		must(t, err)
		s.equal(admitted[0].Path, s.host+"/Ü b")
	}
	for typed, words := range map[string]string{"": "absolute", "sub": "absolute", "/": "name", "~/none": "no such", "~/file": "not a directory"} {
		s.fails(second(s.Admit([]client.Folder{{Path: typed}})), fault.Invalid, words)
	}
	s.fails(second(s.Admit([]client.Folder{{Path: s.host}, {Path: "~/sub/P"}})), fault.Exists, "shared already")
	s.fails(second(s.Admit([]client.Folder{{Path: s.host, Hide: []string{"["}}})), fault.Invalid, "not a pattern")
}

func TestAFolderPastALimitIsRefused(t *testing.T) {
	s := newScene(t, `touch a b; truncate -s 2M c`)
	s.set("folder_mb", "1")
	s.fails(second(s.Share(s.ctx, s.guest, client.Folder{Path: s.host})), fault.TooLarge, "folder_mb")
	s.set("folder_files", "1")
	s.fails(second(s.Share(s.ctx, s.guest, client.Folder{Path: s.host})), fault.TooLarge, "folder_files")
	s.equal(s.Folders().Folders, "[]")
}

func TestRefreshKeepsTheGuestsWork(t *testing.T) {
	s := newScene(t, `mkdir d e; for f in host guest both gone d/x e/x kind; do echo 0 > $f; done`)
	s.share()
	s.inGuest(`echo g > guest; echo g > both; echo g > e/new`)
	s.onHost(`echo h > host; echo h > both; rm -r gone d e kind; mkdir kind; echo h > kind/x; echo h > new; echo x > .env`)
	list, err := s.Refresh(s.ctx, s.guest)
	must(t, err)
	s.has(s.copy, tree{"host": "h", "guest": "g", "both": "g", "kind/x": "h", "new": "h", "e/new": "g"})
	s.equal(list.Folders[0].Skipped, []client.Skipped{{Path: "both", Reason: changedInGuest}})
	s.lists("guest modified", "both modified conflict", "e/new added")
}

func TestChangesAreHeldAsTheyHappen(t *testing.T) {
	s := newScene(t, `mkdir d; echo 0 > d/a`)
	ctx, stop := context.WithCancel(s.ctx)
	done := make(chan struct{})
	go func() { defer close(done); s.Follow(ctx, s.guest.Link) }()
	defer func() { stop(); <-done }()
	s.share()
	for _, step := range [][2]string{
		{`echo 1 > d/a`, "p/d/a"}, {`mkdir -p x/y; echo 1 > x/y/b`, "p/x/y/b"}, {`mv x z`, "p/z/y/b"}, {`echo 1 > z/y/c`, "p/z/y/c"},
		{`mkdir ../../Downloads; echo 1 > ../../Downloads/f`, "~/Downloads/f"},
	} {
		s.inGuest(step[0])
		for end := time.Now().Add(20 * time.Second); second(s.Diff("", step[1])) != nil; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(end) {
				t.Fatalf("%s was not held after %s", step[1], step[0])
			}
		}
	}
}

func TestAGuestCannotFillTheHost(t *testing.T) {
	s := newScene(t, `echo 0 > a`)
	s.set("held_mb", "1")
	s.share()
	s.inGuest(`truncate -s 5M big; echo 1 > small`)
	s.lists("big refused", "small added")
	s.set("held_mb", "10")
	s.lists("big added", "small added")

	s.set("held_files", "10")
	s.inGuest(`touch $(seq 50)`)
	changes := s.review()
	if len(changes.Changes) > 14 || len(changes.Warnings) != 1 {
		t.Errorf("%+v", changes)
	}
	for _, c := range changes.Changes {
		s.equal(c.Kind, client.ChangeAdded)
	}
}
