package protect

import (
	"os"
	"os/exec"
	"testing"
)

func TestGitHasANameUntilItIsToldOne(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		if err := setGitDefaults(dir + "/system"); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("sh", "-ec", `commit() { git commit -q --allow-empty -m x; git log -1 --format=%an; }
		git init -qb main; commit; git config --global user.name User; commit; git config user.name Repo; commit; grep -c safe system`)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_SYSTEM=" + dir + "/system"}
	if out, err := cmd.CombinedOutput(); string(out) != "Belljar sandbox\nUser\nRepo\n1\n" {
		t.Errorf("%q: %v", out, err)
	}
}
