package folders

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/fault"
)

func TestAConflictIsNeverOverwrittenUnasked(t *testing.T) {
	s := newScene(t, `for f in edited deleted gone late alike; do echo 0 > $f; done`)
	s.share()
	s.inGuest(`for f in edited gone late new alike; do echo g > $f; done; rm deleted`)
	s.onHost(`for f in edited deleted new; do echo h > $f; done; rm gone; echo g > alike`)
	changes := s.lists("edited modified conflict", "deleted deleted conflict", "gone modified conflict", "new added conflict", "late modified")
	s.onHost(`echo h > late`)
	untouched := s.read(s.host)
	s.equal(s.apply(changes).Applied, "[]")
	s.has(s.host, untouched)

	// Naming it answers only the conflict that was shown.
	s.onHost(`echo again > new`)
	result := s.apply(changes, "p/edited", "p/deleted", "p/new")
	s.equal(result.Skipped, "[p/new]")
	s.has(s.host, tree{"edited": "g", "new": "again", "late": "h", "alike": "g"})
	s.undo(result.ID)
	untouched["new"] = "again"
	s.has(s.host, untouched)
}

func TestWhatRunsByItselfIsLeftOut(t *testing.T) {
	s := newScene(t, `mkdir -p .git/hooks tools hooks; echo 0 > tool; chmod +x tool; echo 0 > tools/rc; ln -s tools/rc .bashrc
		printf '[core]\nhooksPath = hooks\n' > .git/config`)
	s.share()
	before := s.read(s.host)
	s.inGuest(`mkdir -p .VSCode .github/workflows; printf '\177ELF\0' > data; ln -s tool link; echo 1 > run; chmod +x run
		for f in .git/hooks/pre-commit .VSCode/tasks.json .mcp.json .github/workflows/ci.yml Package.JSON a.lnk tool tools/rc hooks/pre-push plain; do echo 1 > $f; done`)
	want := []string{"tool modified protected", "tools/rc modified protected", "plain added"}
	for p := range strings.FieldsSeq(".git/hooks/pre-commit .VSCode/tasks.json .mcp.json .github/workflows/ci.yml Package.JSON a.lnk hooks/pre-push data link run") {
		want = append(want, p+" added protected")
	}
	changes := s.lists(want...)
	s.equal(s.alerts(), "[p/.VSCode/tasks.json p/.git/hooks/pre-commit p/.github/workflows/ci.yml p/.mcp.json p/Package.JSON p/a.lnk p/hooks/pre-push p/tools/rc]")
	s.apply(changes)
	before["plain"] = "1"
	s.has(s.host, before)
	s.apply(changes, "p/run")
	before["run"] = "*1"
	s.has(s.host, before)
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	s := newScene(t, `mkdir ../outside d .vscode; echo 0 > d/a; ln -s ../outside out; ln -s .vscode in`)
	s.share()
	s.inGuest(`rm in; mkdir out in; echo x > out/x; echo x > in/tasks.json; echo 1 > d/a`)
	changes := s.review()
	s.onHost(`mv d/a ../outside; rmdir d; ln -s ../outside d`)
	for range 2 {
		s.apply(changes, "p/out/x", "p/in/tasks.json", "p/d/a")
	}
	s.has(s.host+"/../outside", tree{"a": "0"})
	s.has(s.host+"/.vscode", tree{})
}

func TestAFailedApplyWritesNothing(t *testing.T) {
	s := newScene(t, `echo 0 > a; echo 0 > gone; echo 0 > z`)
	s.share()
	s.inGuest(`echo 1 > a; rm gone; echo 2 > z`)
	changes := s.review()
	must(t, os.WriteFile(s.blobs.path(s.area("p").at("z").guest()), []byte("3\n"), 0o600))
	s.fails(second(s.Apply(s.ctx, client.ApplyRequest{Revision: changes.Revision})), fault.Conflict, "Nothing was applied")
	s.has(s.host, tree{"a": "0", "gone": "0", "z": "0"})
	s.equal(s.onHost("ls -A | xargs"), "a gone z")
}

func TestAnApplyThatACrashCutShortIsTakenBack(t *testing.T) {
	s := newScene(t, `echo 0 > a; echo 0 > b; echo 0 > gone`)
	s.share()
	s.inGuest(`echo 1 > a; echo 1 > b; rm gone; mkdir d; echo 1 > d/new`)
	rev, err := s.revision(s.review().Revision)
	must(t, err)
	picked, _ := rev.pick(nil, func(*entry) bool { return true })
	steps, err := (&planner{h: s.Holding, outcome: newOutcome()}).plan(s.ctx, picked)
	must(t, err)
	s.Applies = []*apply{{Apply: client.Apply{ID: "cut"}}}
	must(t, s.writeSteps("cut", steps))
	must(t, s.save())
	must(t, second(s.take("cut", steps[:3], newOutcome())))
	s.has(s.host, tree{"a": "1", "b": "0"})

	s.reopen()
	s.has(s.host, tree{"a": "0", "b": "0", "gone": "0"})
	s.lists("a modified", "b modified", "gone deleted", "d/new added")
}

func TestUndoKeepsLaterEditsAndPermissions(t *testing.T) {
	s := newScene(t, `echo 0 > a; echo 0 > b; chmod 600 a`)
	s.share()
	s.inGuest(`echo 1 > a; echo 1 > b`)
	result := s.apply(s.review())
	s.equal(s.onHost(`stat -c %a a; echo mine > b`), "600")
	s.reopen()
	s.equal(s.undo(result.ID).Skipped, "[p/b]")
	s.has(s.host, tree{"a": "0", "b": "mine"})
	s.equal(s.onHost(`stat -c %a a`), "600")
	s.fails(second(s.Undo(result.ID)), fault.NotFound, "undone already")
	s.lists("a modified")
}

func TestRevisionsPagesAndBadRequests(t *testing.T) {
	s := newScene(t, `echo 0 > a`)
	s.share()
	s.inGuest(`echo 1 > a; touch b c; printf 'x\0' > d`)
	changes := s.review()
	page, err := s.Changes("", 3)
	must(t, err)
	s.inGuest(`touch aa`)
	s.review()
	page, err = s.Changes(page.Next, 3)
	must(t, err)
	s.equal([]any{len(page.Changes), page.Changes[0].Path, page.Revision, page.Next}, []any{1, "p/d", changes.Revision, ""})
	diff, err := s.Diff(changes.Revision, "p/d")
	must(t, err)
	s.equal(diff.Binary, true)

	s.equal(s.apply(changes, []string{}...).Applied, "[]")
	s.fails(second(s.Apply(s.ctx, client.ApplyRequest{Revision: changes.Revision, Paths: []string{"p/a", "p/aa"}})), fault.NotFound, "p/aa")
	s.fails(second(s.Apply(s.ctx, client.ApplyRequest{Revision: "../state.json"})), fault.Invalid, "not a revision")
	s.fails(second(s.Apply(s.ctx, client.ApplyRequest{Revision: strings.Repeat("f", 24)})), fault.Conflict, "no longer")
	s.has(s.host, tree{"a": "0"})

	must(t, s.Discard(client.ApplyRequest{Revision: changes.Revision}))
	s.lists("aa added")
	s.inGuest(`echo 2 > a`)
	s.lists("a modified", "aa added")
}

func TestDownloadsAreSavedUnderSafeAndFreeNames(t *testing.T) {
	s := newScene(t, `echo mine > bill.pdf; mkdir docs`)
	s.sh(strings.TrimSuffix(s.copy, "Shared/p"), `mkdir -p Downloads/docs; cd Downloads; ln -s /etc/passwd link
		for f in Bill.pdf a:b CON docs/x setup.exe half.crdownload; do echo d > $f; done`)
	changes := s.lists("~/Downloads/Bill.pdf added", "~/Downloads/a:b added", "~/Downloads/CON added", "~/Downloads/docs/x added", "~/Downloads/setup.exe added protected")
	must(t, second(s.Save(client.SaveRequest{Revision: changes.Revision, To: s.host})))
	s.has(s.host, tree{"bill.pdf": "mine", "Bill (2).pdf": "d", "a_b": "d", "_CON": "d", "docs (2)/x": "d"})
	s.lists("~/Downloads/setup.exe added protected")
	s.fails(second(s.Save(client.SaveRequest{Revision: changes.Revision, To: s.Home.Dir()})), fault.Invalid, "own folder")
}

func TestUnreviewedChangesAreNeverPruned(t *testing.T) {
	s := newScene(t, `echo 0 > a`)
	s.share()
	s.inGuest(`echo 1 > a`)
	changes, keeper := s.review(), New(s.Options)
	state := func() any {
		keeper.Tidy(s.ctx)
		past := keeper.Past()["sb_a"]
		return []any{past.Name, past.Changes, past.Unreviewed, second(os.Stat(s.dir)) == nil}
	}
	s.equal(state(), "[box true true true]")
	result := s.apply(changes)
	s.equal(state(), "[box true false true]")
	s.undo(result.ID)
	must(t, s.Discard(client.ApplyRequest{Revision: changes.Revision}))
	s.equal(state(), "[ false false false]")
}

func randomEdits(t *rapid.T, label string) string {
	path := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 3).Draw(t, "path"), "/")
	})
	var script strings.Builder
	for i := range rapid.IntRange(1, 6).Draw(t, label) {
		edit := rapid.SampledFrom([]string{
			`rm -rf $p; mkdir -p $(dirname $p); echo $n > $p`, `rm -rf $p; mkdir -p $p; echo $n > $p/a`, `rm -rf $p`, `mv $p $q`, `echo $n >> $p`, `chmod +x $p`,
		}).Draw(t, "edit")
		fmt.Fprintf(&script, "p=%s q=%s n=%s%d; (%s) || true\n", path.Draw(t, "p"), path.Draw(t, "q"), label, i, edit)
	}
	return script.String()
}

func TestApplyMakesTheHostLikeTheGuestAndUndoTakesItBack(t *testing.T) {
	guestHome, link := startGuest(t)
	ctx, newDir := t.Context(), t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		s := sceneIn(ctx, t, newDir(), guestHome, link, randomEdits(t, "host"))
		s.share()
		before := s.read(s.host)
		s.inGuest(randomEdits(t, "guest"))
		changes, paths := s.review(), []string{}
		for _, c := range changes.Changes {
			paths = append(paths, c.Path)
		}
		result := s.apply(changes, paths...)
		s.equal(result.Reasons, "map[]")
		s.has(s.host, s.read(s.copy))
		s.lists()
		if result.ID != "" {
			s.undo(result.ID)
			s.has(s.host, before)
			s.equal(s.review().Changes, changes.Changes)
		}
	})
}
