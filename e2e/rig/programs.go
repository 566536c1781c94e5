package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"belljar/app/home"
)

// AgentName is the file name of the guest agent.
const AgentName = "belljar-guest-linux-" + runtime.GOARCH

// Bin is the folder that holds belljar and the guest agent: BELLJAR_TEST_BIN, or
// else one that they are built into.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := programs()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Images is the image store that tests share with the user's own home.
func Images(t testing.TB) string {
	t.Helper()
	dir, err := images()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// images is worked out at once, before any test changes the environment.
var images = func() func() (string, error) {
	h, err := home.Default()
	dir := h.Images()
	return func() (string, error) { return dir, err }
}()

var programs = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("BELLJAR_TEST_BIN"); dir != "" {
		return filepath.Abs(dir)
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	dir := filepath.Join(root, "build", "test-bin")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if err := build(root, "./app/cmd/belljar", filepath.Join(dir, "belljar")); err != nil {
		return "", err
	}
	return dir, build(root, "./guest/cmd/belljar-guest", filepath.Join(dir, AgentName), "GOOS=linux")
})

func build(root, pkg, output string, env ...string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", output, pkg)
	cmd.Dir, cmd.Env = root, append(append(os.Environ(), "CGO_ENABLED=0"), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return nil
}
