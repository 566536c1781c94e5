package gitrepo

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestScrubLeavesNoCredential(t *testing.T) {
	for _, text := range []string{
		"[remote \"o\"]\n\turl = https://me:hunter2@a.test/r\n",
		"\ufeff[remote \"o\"]\r\n\turl = HTTPS://hunter2@a.test/r\r\n",
		"[remote \"o\"]\n\tpushurl = ssh://me:hunter2@a.test/r\n",
		"[remote \"o\"]\n\turl = https://me:hun@hunter2@a.test/r\n",
		"[remote \"o\"]\n\turl = \"https://me:\\\nhunter2@a.test/r\"\n",
		"[url \"https://hunter2@a.test/\"]\n\tinsteadOf = a:\n",
		"[http \"https://a.test/\"]\n\textraHeader = Authorization: Basic hunter2\n",
		"[http]\n\tproxy = me:hunter2@a.test:8080\n",
		"[Credential \"https://a.test\"]\n\thelper = !echo hunter2\n",
		"[github]\n\ttoken = hunter2\n", "[sendemail]\n\tsmtpPass = hunter2\n",
		"# token = hunter2\n", "# url = https://me:hunter2@a.test/r\n",
	} {
		for _, p := range []string{".git/config", "sub/.git/modules/m/config", ".git/config.bak", ".git/old-Config~", ".gitconfig.local"} {
			clean, err := Scrub(p, []byte(text+"[core]\n\tbare = false\n"))
			if !MayHoldCredentials(p) || err != nil || bytes.Contains(clean, []byte("hunter2")) || !bytes.Contains(clean, []byte("bare = false")) {
				t.Errorf("%q became %q: %v", text, clean, err)
			}
		}
	}
	plain := "# mine\n[remote \"o\"]\n  url = git@a.test:r\n  pushurl = ssh://git@a.test/r\n"
	if clean, err := Scrub(".git/config", []byte(plain)); string(clean) != plain {
		t.Errorf("a config with no credential became %q: %v", clean, err)
	}
	if _, err := Scrub(".git/config", []byte("[broken")); err == nil {
		t.Error("a config that cannot be read is passed on")
	}
}

func TestNewBranchTakesNoName(t *testing.T) {
	for ref, want := range map[string]string{
		"main": "belljar/box-a-b", "Belljar/Box-a-b": "belljar/box-a-b-2", "belljar/box-a-b/c": "belljar/box-a-b-2", "belljar": "belljar-box-a-b",
	} {
		if got := NewBranch(map[string]string{heads + ref: ""}, "box", "a/../b"); got != want {
			t.Errorf("beside %s: %s, want %s", ref, got, want)
		}
	}
}

// export is what a guest would print of one commit of a tree with this content.
func export(tree []byte) []byte {
	var objects bytes.Buffer
	add := func(kind plumbing.ObjectType, content []byte) plumbing.Hash {
		id := plumbing.ComputeHash(kind, content)
		fmt.Fprintf(&objects, "%s %s %d\n%s\n", id, kind, len(content), content)
		return id
	}
	add(plumbing.BlobObject, nil)
	commit := fmt.Sprintf("tree %s\nauthor A <a> 1 +0000\ncommitter A <a> 1 +0000\n\nOne\n", add(plumbing.TreeObject, tree))
	tip := add(plumbing.CommitObject, []byte(commit))
	return fmt.Appendf(nil, "%s main\n\n%s", tip, &objects)
}

func emptyFile(name string) []byte {
	id := plumbing.ComputeHash(plumbing.BlobObject, nil)
	return append([]byte("100644 "+name+"\x00"), id[:]...)
}

func emptyRepo(t testing.TB) *Repo {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	repo, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func inspect(repo *Repo, data []byte) (*Inspection, error) {
	exported, err := ReadExport(bytes.NewReader(data), int64(len(data)))
	if err != nil || len(exported.Tips) == 0 {
		return nil, err
	}
	return repo.Inspect(exported, exported.Tips[0].Commit, nil)
}

func TestObjectsAreKnownByTheirContent(t *testing.T) {
	repo, honest := emptyRepo(t), export(emptyFile("a"))
	if found, err := inspect(repo, honest); err != nil || len(found.objects) != 3 {
		t.Fatalf("%+v, %v", found, err)
	}
	for _, data := range [][]byte{bytes.Replace(honest, []byte("One"), []byte("Two"), 1), honest[:len(honest)-9], export([]byte("100644 a\x00" + strings.Repeat("x", 20)))} {
		if _, err := inspect(repo, data); err == nil {
			t.Errorf("%q is taken", data)
		}
	}
}

func FuzzExport(f *testing.F) {
	for _, name := range []string{"a", ".git", ".GIT", "..", "a/b", "GIT~1"} {
		f.Add(emptyFile(name))
	}
	f.Add(export(nil))
	repo := emptyRepo(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = inspect(repo, data)
		if _, err := inspect(repo, export(data)); err != nil {
			return
		}
		entries, _ := parseTree(data)
		for _, entry := range entries {
			if name := strings.ToLower(strings.TrimRight(entry.name, ". ")); name == "" || name == ".git" || strings.ContainsAny(name, `/\`) {
				t.Errorf("a tree with %q is taken", entry.name)
			}
		}
	})
}
