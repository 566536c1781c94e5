package folders

import (
	"strings"
	"testing"

	"belljar/app/client"
	"belljar/app/fault"
)

const mirrored = repository + `; git clone -q --bare . mirror; git clone -q --bare . plain; git -C mirror remote set-url origin https://me:hunter2@a.test/r`

func TestARepositoryOfAnyNameIsGuarded(t *testing.T) {
	s := newScene(t, mirrored+`; cp mirror/config mirror/config.bak; cp mirror/config .git/config.bak; mkdir half; touch half/HEAD`)
	s.share()
	s.equal(s.inGuest(`grep -rl hunter2 . || git -C mirror remote get-url origin`), "https://a.test/r")
	before := s.read(s.host)
	s.inGuest(`mkdir -p new/objects new/refs half/objects half/refs; rm plain/HEAD
		for f in mirror/config plain/config plain/hooks/update new/HEAD new/config half/config half/refs/x; do echo '#' >> $f; done`)
	s.apply(s.lists("mirror/config refused", "plain/HEAD deleted protected", "plain/config modified protected", "plain/hooks/update added protected",
		"new/HEAD added protected", "new/config added protected", "half/config added protected", "half/refs/x added protected"))
	s.has(s.host, before)
}

// shareBelow shares a folder inside the scene's own, under the same name.
func (s *scene) shareBelow(dir string) {
	s.onHost(`mkdir ../links; ln -s "$PWD/` + dir + `" ../links/p`)
	must(s, second(s.Share(s.ctx, s.guest, client.Folder{Path: s.host + "/../links/p"})))
}

func TestSharingARepositorysOwnFolder(t *testing.T) {
	for _, dir := range []string{"mirror", "mirror/hooks"} {
		s := newScene(t, mirrored)
		s.shareBelow(dir)
		s.equal(s.inGuest(`grep -rl hunter2 . || echo x > update`), "")
		s.lists("update added protected")
	}
}

func TestAHiddenFileIsNotCommittedAsDeleted(t *testing.T) {
	s := newScene(t, `mkdir certs; echo x > .env.example; echo x > certs/a.pem; echo '-----BEGIN PRIVATE KEY-----' > deploy; `+repository)
	s.share()
	s.equal(s.inGuest(`git status --short`), "")
	s.onHost(`echo x > prod.env; git add .; git commit -qm More`)
	must(t, second(s.Refresh(s.ctx, s.guest)))
	s.equal(s.inGuest(`echo 1 > a; git add -A; git commit -qam Work; git show --format= --name-only`), "a")
	want := []string{"a modified", ".git/refs/heads/belljar/box-main added"}
	for branch, p := range map[string]string{"env": ".env.example", "folder": "certs/a.pem", "key": "deploy"} {
		s.inGuest(`git checkout -qb ` + branch + `; git update-index --force-remove ` + p + `; git commit -qm Gone
			git symbolic-ref HEAD refs/heads/main; git read-tree HEAD`)
		want = append(want, ".git/refs/heads/belljar/box-"+branch+" added protected")
	}
	for _, c := range s.lists(want...).Changes {
		s.equal(strings.Contains(c.Reason, "hidden from the sandbox"), c.Protected)
	}
}

func TestASubfolderHasItsRepositorysIgnores(t *testing.T) {
	s := newScene(t, `mkdir -p apps/web; echo /web/dist > apps/.gitignore; echo '!wanted.log' > apps/web/.gitignore; echo 0 > apps/web/kept.log; `+
		repository+`; echo /top >> .gitignore; git config core.hooksPath apps/web/checks`)
	s.shareBelow("apps/web")
	s.inGuest(`mkdir build dist checks; for f in build/o dist/o a.log kept.log wanted.log top checks/pre-push; do echo 1 > $f; done`)
	s.lists("build/o added ignored", "dist/o added ignored", "a.log added ignored", "kept.log modified", "wanted.log added", "top added", "checks/pre-push added protected")

	s = newScene(t, repository+`; mkdir -p build/own`)
	s.shareBelow("build/own")
	s.inGuest(`echo 1 > a`)
	s.lists("a added")
}

func TestKeysAreFoundAnywhereInAFile(t *testing.T) {
	const header = "-----BEGIN EC PRIVATE KEY-----"
	body := strings.Repeat("Ab1+", 16)
	s := newScene(t, `put() { printf "$2" > $1; }
		put ec '\055----BEGIN EC PARAMETERS-----\nBggq\n-----END EC PARAMETERS-----\n`+header+`\n`+body+`'
		put bag 'Bag Attributes\r\n%9000s\r\n`+header+`\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES,00\r\n\r\n`+body+`'
		put a.json '{"key": "`+header+`\\n`+body+`"}'
		put a.yml 'key: |\n  `+header+`\n  `+body+`'
		put a.go 'const header = "`+header+`"\nconst sum = "`+body+`"'
		put a.md 'Paste it:\n`+header+`\nMIIE...\n'
		touch prod.env tls.key.bak wanted.key.bak`)
	s.share("!wanted.key.bak")
	s.equal(s.inGuest(`ls | xargs`), "a.go a.md wanted.key.bak")
}

func TestAFolderOfKeysIsRefused(t *testing.T) {
	s := newScene(t, `mkdir -p .ssh/work .AWS .gnupg.bak; ln -s .ssh/work alias`)
	for _, dir := range []string{".ssh", ".ssh/work", ".AWS", ".gnupg.bak", "alias"} {
		s.fails(second(s.Share(s.ctx, s.guest, client.Folder{Path: s.host + "/" + dir})), fault.Invalid, "holds keys")
	}
}
