package packaging

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// deps runs deps.sh for the group "cli" on a machine that has only the given
// programs, "Darwin" making it a Mac. Its sudo and apt-get do nothing but say how
// they were called.
func deps(t *testing.T, uid string, programs ...string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "id"), "#!/bin/sh\necho "+uid)
	if err := os.Symlink("/usr/bin/env", filepath.Join(dir, "env")); err != nil {
		t.Fatal(err)
	}
	for _, name := range programs {
		if name == "Darwin" {
			writeFile(t, filepath.Join(dir, "uname"), "#!/bin/sh\necho Darwin")
			continue
		}
		writeFile(t, filepath.Join(dir, name), "#!/bin/sh\necho called "+name+` "$@"`)
	}
	cmd := exec.Command("./deps.sh", "cli")
	cmd.Env = []string{"PATH=" + dir}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestDepsLeavesACompleteMachineAlone(t *testing.T) {
	if out, err := deps(t, "1000", "node", "npm", "apt-get", "sudo"); out != "" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestDepsInstallsOnlyWhatIsMissing(t *testing.T) {
	for uid, caller := range map[string]string{"0": "apt-get", "1000": "sudo"} {
		out, err := deps(t, uid, "node", "apt-get", "sudo")
		lines := strings.Split(strings.TrimSpace(out), "\n")
		last := lines[len(lines)-1]
		if err != nil || !strings.HasSuffix(lines[0], ": npm") || strings.Contains(out, "nodejs") ||
			!strings.HasPrefix(last, "called "+caller) || !strings.HasSuffix(last, " npm") {
			t.Errorf("user %s: got %q, %v", uid, out, err)
		}
	}
}

func TestDepsNamesWhatItCannotInstall(t *testing.T) {
	for _, only := range []string{"apt-get", "sudo"} {
		if out, err := deps(t, "1000", only); err == nil || !strings.Contains(out, "nodejs npm") || strings.Contains(out, "called") {
			t.Errorf("with only %s: got %q, %v", only, out, err)
		}
	}
}

func TestDepsInstallsNothingOnAMac(t *testing.T) {
	if out, err := deps(t, "501", "Darwin", "xcode-select", "npm"); out != "" || err != nil {
		t.Errorf("a complete Mac: %q, %v", out, err)
	}
	out, err := deps(t, "501", "Darwin", "sudo", "apt-get")
	if err == nil || !strings.Contains(out, "xcode-select --install") || !strings.Contains(out, "brew install node") || strings.Contains(out, "called") {
		t.Errorf("a bare Mac: %q, %v", out, err)
	}
}

func TestSumChangesOnlyWithTheSources(t *testing.T) {
	dir := t.TempDir()
	sum, src := filepath.Join(dir, "build", "sum"), filepath.Join(dir, "my src")
	long := time.Unix(1e9, 0)
	expect := func(what, label string, changed bool) {
		t.Helper()
		if out, err := exec.Command("./sum.sh", sum, label, src).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		info, err := os.Stat(sum)
		if err != nil || info.ModTime().Equal(long) == changed {
			t.Errorf("%s: want changed %v (%v)", what, changed, err)
		}
		if err := os.Chtimes(sum, long, long); err != nil {
			t.Fatal(err)
		}
	}
	writeFile(t, src+"/a.go", "a")
	writeFile(t, src+"/b.go", "b")
	expect("first run", "v1", true)
	writeFile(t, src+"/a.go", "a")
	writeFile(t, src+"/a_test.go", "test")
	expect("same content and a new test", "v1", false)
	writeFile(t, src+"/a.go", "c")
	expect("edit", "v1", true)
	if err := os.Remove(src + "/b.go"); err != nil {
		t.Fatal(err)
	}
	expect("deletion", "v1", true)
	expect("new version", "v2", true)
}
