package rig

import (
	"os"
	"path/filepath"
	"testing"
)

// NeedTask puts belljar-task beside the daemon, unless BELLJAR_TEST_BIN supplies the
// programs. Its SDKs take minutes to compile, so only the tests that run a task do.
func NeedTask(t testing.TB) {
	t.Helper()
	if os.Getenv("BELLJAR_TEST_BIN") != "" {
		return
	}
	bin := Bin(t)
	if err := build(filepath.Join(bin, "..", ".."), "./app/cmd/belljar-task", filepath.Join(bin, "belljar-task")); err != nil {
		t.Fatal(err)
	}
}
