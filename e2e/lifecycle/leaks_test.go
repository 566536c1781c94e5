//go:build guest && linux

package lifecycle

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"belljar/app/client"
	"belljar/app/daemon"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/e2e/rig"
	"belljar/hypervisor"
	"belljar/hypervisor/qemu"
)

// inProcess runs a daemon whose goroutines and descriptors the test can count.
func inProcess(t *testing.T, homeDir string) *client.Client {
	ctx, stop := context.WithCancel(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	options := daemon.Options{
		Home: homeDir, Listen: ":0", Backends: []hypervisor.Backend{qemu.New()},
		GuestAgent: filepath.Join(rig.Bin(t), rig.AgentName), Ready: func(string) { close(ready) },
	}
	t.Setenv("BELLJAR_IMAGES", rig.Images(t))
	check(t, settings.Set(home.Home(homeDir).Config(), settings.Templates.Key, "0"))
	go func() { done <- daemon.Run(ctx, options) }()
	select {
	case <-ready:
	case err := <-done:
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(); check(t, <-done) })
	return must(client.Connect(ctx, client.Options{Home: homeDir}))(t)
}

// holdings lists this process's children and descriptors, and the files in dirs.
func holdings(dirs ...string) (list []string) {
	tasks, _ := filepath.Glob("/proc/self/task/*/children")
	for _, task := range tasks {
		children, _ := os.ReadFile(task)
		list = append(list, strings.Fields(string(children))...)
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if target, err := os.Readlink(descriptor); err == nil {
			list = append(list, target)
		}
	}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			list = append(list, path)
			return nil
		})
	}
	return list
}

func TestFiftyRoundsLeaveNothing(t *testing.T) {
	homeDir, tmp := t.TempDir(), t.TempDir()
	c := inProcess(t, homeDir)
	t.Setenv("TMPDIR", tmp)
	// The first round makes what lasts as long as the daemon.
	check(t, fullRound(t.Context(), c))
	c.Close()
	before, goroutines := holdings(homeDir, tmp), goleak.IgnoreCurrent()
	// A finalizer would close a leaked descriptor, and so hide it.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))

	const full, cut = 8, 42
	fullRounds := background(func(context.Context) (err error) {
		for i := 0; i < full && err == nil; i++ {
			err = fullRound(t.Context(), c)
		}
		return err
	})
	for i := range cut {
		s := must(c.CreateAsync(t.Context(), []client.CreateRequest{small("cut"), persistent("cut")}[i%2]))(t)
		// From at once to seconds in, most of them early, where the steps are short.
		time.Sleep(time.Duration(i*i*i) * 6 * time.Second / (cut * cut * cut))
		check(t, c.Delete(t.Context(), s.ID))
	}
	check(t, fullRounds())

	nothingLeft(t, homeDir)
	// Only their history stays, until it is removed.
	past := must(c.History(t.Context()))(t).Sandboxes
	if len(past) != 1+full+cut {
		t.Errorf("the history has %d sandboxes", len(past))
	}
	for _, s := range past {
		check(t, c.RemoveHistory(t.Context(), s.ID))
	}
	c.Close()
	rig.Eventually(t, 10*time.Second, func() error {
		if left := slices.DeleteFunc(holdings(homeDir, tmp), func(h string) bool { return slices.Contains(before, h) }); len(left) > 0 {
			return fmt.Errorf("left over: %q", left)
		}
		return goleak.Find(goroutines)
	})
}

// fullRound deletes a sandbox that was used, and still has a command running.
func fullRound(ctx context.Context, c *client.Client) error {
	ctx, cancel := context.WithTimeout(ctx, rig.BootTimeout)
	defer cancel()
	s, err := c.Create(ctx, small("full"))
	if err != nil {
		return err
	}
	if _, err := c.ExecBackground(ctx, s.ID, client.ExecRequest{Command: "sleep 600"}); err != nil {
		return err
	}
	if _, err := c.Screenshot(ctx, s.ID, client.ScreenshotOptions{}); err != nil {
		return err
	}
	if _, err := c.ViewerLink(ctx, s.ID, client.ViewerLinkRequest{}); err != nil {
		return err
	}
	return c.Delete(ctx, s.ID)
}
