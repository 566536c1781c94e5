package folders

import (
	"strings"
	"testing"
)

const repository = `git init -qb main; echo 0 > a; printf 'build/\r\n*.log\r\n' > .gitignore; echo 0 > kept.log; git add -f .; git commit -qm First`

func TestIgnoredPathsAreNotSelected(t *testing.T) {
	s := newScene(t, repository)
	s.share()
	s.inGuest(`mkdir -p build/x; echo 1 > build/x/package.json; for f in build/o a.log kept.log new; do echo 1 > $f; done; echo new >> .gitignore`)
	changes := s.lists("build/o added ignored", "build/x/package.json added protected ignored", "a.log added ignored", "kept.log modified", "new added", ".gitignore modified")
	s.equal(s.alerts(), "[]")
	s.equal(s.apply(changes).Applied, "[p/.gitignore p/kept.log p/new]")
}

func TestTheGuestsIgnoreFilesFoldOnlyNewFolders(t *testing.T) {
	s := newScene(t, `mkdir old; echo 0 > old/a; echo build > .gitignore`)
	s.share()
	s.inGuest(`mkdir -p app/node_modules/x .vscode build; printf 'node_modules/\nold\nnote\n.vscode\n' > .gitignore
		for f in app/node_modules/x/i.js app/i.js old/a old/b note .vscode/tasks.json build/o; do echo 1 > $f; done`)
	s.lists(".gitignore modified", "app/node_modules/x/i.js added ignored", "build/o added ignored",
		"app/i.js added", "old/a modified", "old/b added", "note added", ".vscode/tasks.json added protected")
}

func TestCommitsBecomeNewBranches(t *testing.T) {
	s := newScene(t, repository+"; git branch belljar/box-main; git gc -q")
	s.share()
	head := s.onHost(`git rev-parse HEAD`)
	tip := s.inGuest(`git checkout -qb ci; mkdir .github; echo x > .github/ci.yml; git add .; git commit -qm Workflow; git checkout -q main
		mkdir d; echo 1 > d/b; git add .; git commit -qm Second; echo 2 > d/b; git commit -qam Third; git gc -q; git rev-parse HEAD`)
	const branch = ".git/refs/heads/belljar/box-main-2"
	changes := s.lists("d/b added", branch+" added", ".git/refs/heads/belljar/box-ci added protected")
	diff, err := s.Diff("", "p/"+branch)
	must(t, err)
	if !strings.Contains(diff.Diff, "Third") || !strings.Contains(diff.Diff, "d/b") {
		t.Errorf("%+v", diff)
	}
	result := s.apply(changes, "p/"+branch)
	s.equal(s.onHost(`git fsck --strict; git status --short; git rev-parse belljar/box-main-2 main belljar/box-main`), tip+"\n"+head+"\n"+head)
	s.lists("d/b added", ".git/refs/heads/belljar/box-ci added protected")
	s.undo(result.ID)
	s.equal(s.onHost(`git branch --format='%(refname:short)' | xargs`), "belljar/box-main main")
}

func TestACommitWithAHostileNameIsRefused(t *testing.T) {
	for _, name := range []string{".GIT", "..", "GIT~1", "A"} {
		s := newScene(t, repository)
		s.share()
		s.inGuest(`tree=$({ git ls-tree HEAD; printf '100644 blob %s\t` + name + `\n' $(git rev-parse HEAD:a); } | git mktree)
			git branch bad $(git commit-tree -p HEAD -m Bad $tree)`)
		changes := s.lists(".git/refs/heads/belljar/box-bad refused")
		before := s.read(s.host)
		s.apply(changes, changes.Changes[0].Path)
		s.has(s.host, before)
	}
}

func TestTheGuestsGitSettingsNeverRunOnTheHost(t *testing.T) {
	s := newScene(t, repository)
	s.share()
	s.inGuest(`echo 1 > a; git commit -qam Second; git config core.fsmonitor 'touch ran'; git config core.hooksPath .
		echo ../../x > .git/objects/info/alternates; echo '* filter=x' > .git/info/attributes`)
	changes := s.lists("a modified", ".git/refs/heads/belljar/box-main added", ".git/config modified protected",
		".git/objects/info/alternates added protected", ".git/info/attributes added protected")
	s.apply(changes)
	s.equal(s.onHost(`git status --short; git config core.fsmonitor || ls`), "M a\na\nkept.log")
}
