//go:build guest && linux

// Package lifecycle tests the life of sandboxes, and its faults, on real guests.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/e2e/rig"
)

const patience = 2 * time.Minute

// small is enough for a desktop, so that several fit on a small host.
func small(name string) client.CreateRequest {
	return client.CreateRequest{Name: name, CPUs: 1, MemoryMB: 512, DiskGB: 1}
}

func persistent(name string) client.CreateRequest {
	req := small(name)
	req.Persistent = new(true)
	return req
}

// must is for calls with two results, as in must(c.Get(ctx, ref))(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func refused(t *testing.T, err error, code, words string) {
	t.Helper()
	if !client.IsCode(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %#v, want %s with %q", err, code, words)
	}
}

func await(t *testing.T, c *client.Client, ref string, ok func(*client.Sandbox) bool) (s *client.Sandbox) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if s = must(c.Get(t.Context(), ref))(t); !ok(s) {
			return fmt.Errorf("the sandbox is %+v", *s)
		}
		return nil
	})
	return s
}

func inPhase(phase client.Phase) func(*client.Sandbox) bool {
	return func(s *client.Sandbox) bool { return s.Phase == phase }
}

func awaitGone(t *testing.T, c *client.Client, ref string) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if _, err := c.Get(t.Context(), ref); !client.IsCode(err, client.CodeNotFound) {
			return errors.Join(errors.New("the sandbox is still there"), err)
		}
		return nil
	})
}

// background runs a call while the test goes on, and gives its error when asked.
func background(call func(context.Context) error) func() error {
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		done <- call(ctx)
	}()
	return func() error { return <-done }
}

// longCall returns once the caller has a command running in the guest.
func longCall(t *testing.T, r *rig.Rig, c *client.Client, ref string) func() error {
	t.Helper()
	mark := "/tmp/running-" + strconv.FormatInt(time.Now().UnixNano(), 36)
	ended := background(func(ctx context.Context) error {
		return errorOf(c.Exec(ctx, ref, client.ExecRequest{Command: "touch " + mark + "; sleep 600"}))
	})
	r.Run(t, ref, "until test -e "+mark+"; do sleep 0.1; done")
	return ended
}

func folder(homeDir, id string) string { return filepath.Join(home.Home(homeDir).Sandboxes(), id) }

func folders(t *testing.T, homeDir string) (ids []string) {
	t.Helper()
	for _, entry := range must(os.ReadDir(home.Home(homeDir).Sandboxes()))(t) {
		ids = append(ids, entry.Name())
	}
	return ids
}

// machines finds the QEMU processes that have a file under dir open.
func machines(dir string) (pids []int) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		if name, _ := os.ReadFile(process + "/comm"); !strings.HasPrefix(string(name), "qemu") {
			continue
		}
		descriptors, _ := filepath.Glob(process + "/fd/*")
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); strings.HasPrefix(target, dir+"/") {
				pid, _ := strconv.Atoi(filepath.Base(process))
				pids = append(pids, pid)
				break
			}
		}
	}
	return pids
}

func machineOf(t *testing.T, r *rig.Rig, id string) int {
	t.Helper()
	pids := machines(folder(r.Home, id))
	if len(pids) != 1 {
		t.Fatalf("the sandbox has the processes %v", pids)
	}
	return pids[0]
}

func killMachine(t *testing.T, r *rig.Rig, id string) {
	t.Helper()
	check(t, syscall.Kill(machineOf(t, r, id), syscall.SIGKILL))
}

func awaitNoMachines(t *testing.T, homeDir string) {
	t.Helper()
	rig.Eventually(t, 10*time.Second, func() error {
		if pids := machines(homeDir); pids != nil {
			return fmt.Errorf("the processes %v are left", pids)
		}
		return nil
	})
}

func nothingLeft(t *testing.T, homeDir string) {
	t.Helper()
	if ids, pids := folders(t, homeDir), machines(homeDir); ids != nil || pids != nil {
		t.Errorf("the folders %v and the processes %v are left", ids, pids)
	}
}
