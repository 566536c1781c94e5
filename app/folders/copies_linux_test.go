package folders

import (
	"path/filepath"
	"testing"

	"belljar/app/client"
	"belljar/app/fault"
)

// saved is a checkpoint of a scene's guest.
type saved struct{ notes, home string }

func (s *scene) guestHome() string { return filepath.Dir(filepath.Dir(s.copy)) }

func (s *scene) checkpoint(t *testing.T) saved {
	c := saved{t.TempDir(), t.TempDir()}
	s.review()
	check, err := s.writeBaseline("sb_a", c.notes)
	must(s, err)
	s.sh(s.guestHome(), "cp -a . "+c.home)
	must(s, check())
	return c
}

// restore gives the guest a checkpoint's files, and does what a boot then does.
func (s *scene) restore(c saved, source *Holding) {
	s.review()
	s.sh(s.guestHome(), "rm -rf ./*; cp -a "+c.home+"/. .")
	for range 2 { // As after a crash.
		b, err := readBaseline(c.notes)
		must(s, err)
		source.excuse(b)
		must(s, s.rewind(s.ctx, b, []client.Folder{{Path: s.host}}))
	}
	s.reopen()
}

func (s *scene) rollBack(c saved) { s.restore(c, s.Holding) }

func (s *scene) fork(t *testing.T, c saved) *scene {
	fork := newScene(t, "")
	fork.host = s.host
	fork.restore(c, s.Holding)
	return fork
}

func (s *scene) refresh() { must(s, second(s.Refresh(s.ctx, s.guest))) }

func TestACopyNeverProposesTheFilesThatTheUserHasSinceChanged(t *testing.T) {
	s := newScene(t, "echo 1 >edited; echo 1 >removed; echo 1 >applied")
	s.share()
	s.inGuest("echo 2 >applied; echo 2 >applied-and-removed; echo 2 >discarded; echo 2 >waiting")
	c := s.checkpoint(t)
	changes := s.review()
	s.apply(changes, "p/applied", "p/applied-and-removed")
	must(s, s.Discard(client.ApplyRequest{Revision: changes.Revision, Paths: []string{"p/discarded"}}))
	s.onHost("echo 3 >edited; echo 3 >applied; echo 3 >added; rm removed applied-and-removed")
	s.refresh()
	stale := s.review()

	fork := s.fork(t, c)
	fork.lists("waiting added")
	s.rollBack(c)
	s.fails(second(s.Apply(s.ctx, client.ApplyRequest{Revision: stale.Revision})), fault.Conflict, "List the changes again")
	s.lists("waiting added")
	fork.apply(fork.review())
	s.has(s.host, tree{"edited": "3", "applied": "3", "added": "3", "waiting": "2"})
	s.lists()
	s.inGuest("echo 4 >edited")
	s.lists("edited modified conflict")
	s.refresh()
	s.has(s.copy, tree{"edited": "4", "applied": "3", "added": "3", "waiting": "2", "discarded": "2"})
}

func TestARollbackSetsUnreviewedWorkAside(t *testing.T) {
	s := newScene(t, "echo 1 >both; echo 1 >deleted")
	s.share()
	s.inGuest("echo 2 >both")
	c := s.checkpoint(t)
	s.inGuest("echo 3 >both; mkdir new; echo 3 >new/file; rm deleted; mkdir -p ../../Downloads; echo 3 >../../Downloads/got")
	s.rollBack(c)
	s.rollBack(c)
	s.locked(s.sweep)
	const aside, download = "p (before rollback 1)/", "~/Downloads/(before rollback 1)/got"
	changes := s.lists("both modified", aside+"both modified", aside+"new/file added", download+" added")
	s.equal(len(s.Folders().Folders), 1)
	s.set("rollbacks_held", "1")
	s.fails(s.mayRewind(), fault.NoCapacity, "limits.rollbacks_held")

	s.equal(s.apply(changes).Applied, []string{"p/both"})
	picked := s.apply(s.review(), aside+"both", aside+"new/file")
	s.has(s.host, tree{"both": "3", "deleted": "1", "new/file": "3"})
	to := t.TempDir()
	must(s, second(s.Save(client.SaveRequest{Revision: s.lists(download + " added").Revision, To: to, Paths: []string{download}})))
	s.has(to, tree{"(before rollback 1)/got": "3"})
	must(s, s.mayRewind())
	s.undo(picked.ID)
	s.lists(aside+"both modified conflict", aside+"new/file added")
}

func TestUndoingAnApplyFromBeforeARollbackProposesNothing(t *testing.T) {
	s := newScene(t, "echo 1 >file")
	s.share()
	c := s.checkpoint(t)
	s.onHost("echo 22 >file")
	s.refresh()
	s.inGuest("echo 3 >file")
	applied := s.apply(s.review())
	s.rollBack(c)
	s.undo(applied.ID)
	s.has(s.host, tree{"file": "22"})
	s.lists()
}

func TestAFolderThatWasSharedAfterTheCheckpointIsSharedAgain(t *testing.T) {
	s := newScene(t, "echo 1 >file")
	c := s.checkpoint(t)
	s.share()
	s.inGuest("echo 2 >file")
	applied := s.apply(s.review())
	s.inGuest("echo 2 >new")
	s.rollBack(c)
	s.equal(len(s.Folders().Folders), 0)
	s.undo(applied.ID)
	s.share()
	s.has(s.copy, tree{"file": "1"})
	s.lists("p (before rollback 1)/new added")
}

func TestCommitsOutlastARollback(t *testing.T) {
	s := newScene(t, "git init -qb main; git commit -qm first --allow-empty")
	s.share()
	s.inGuest("git commit -qm second --allow-empty")
	c := s.checkpoint(t)
	s.equal(len(s.fork(t, c).review().Changes), 1)
	s.inGuest("git commit -qm third --allow-empty")
	s.rollBack(c)
	s.locked(s.sweep)
	changes := s.review()
	s.equal(len(changes.Changes), 2)
	s.equal(changes.Changes[0].RolledBack, true)
	s.apply(changes, changes.Changes[0].Path)
	s.equal(s.onHost("git log -1 --format=%s "+changes.Changes[0].Branch), "third")
}

func TestACheckpointFailsIfAFolderWasCopiedInMeanwhile(t *testing.T) {
	s := newScene(t, "")
	check, err := s.writeBaseline("sb_a", t.TempDir())
	must(s, err)
	s.share()
	s.fails(check(), fault.Conflict, "being copied")
}
