//go:build guest && linux

// Package warm tests templates, spares and pools on real guests.
package warm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

const patience = time.Minute

// small has too little memory for an open browser, so it is prepared in seconds.
var small = client.CreateRequest{MemoryMB: 512, DiskGB: 1}

func create(t *testing.T, c *client.Client, req client.CreateRequest, started string) *client.Sandbox {
	t.Helper()
	s, err := c.Create(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, started, s.Started)
	return s
}

func refused(t *testing.T, err error, code string) {
	t.Helper()
	require.True(t, client.IsCode(err, code), "got %v, want %s", err, code)
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if !done() {
			return fmt.Errorf("still waiting for %s", what)
		}
		return nil
	})
}

func act(t *testing.T, r *rig.Rig, ref string, actions ...client.Action) {
	t.Helper()
	answer, err := r.Owner.Act(t.Context(), ref, client.ActionsRequest{Actions: actions})
	require.NoError(t, err)
	require.NoError(t, answer.Err())
}

func open(t *testing.T, r *rig.Rig, ref, target string) {
	t.Helper()
	act(t, r, ref, client.Action{Type: client.ActionOpen, Target: target})
}

func titles(t *testing.T, r *rig.Rig, ref string) (all []string) {
	t.Helper()
	list, err := r.Owner.Windows(t.Context(), ref)
	require.NoError(t, err)
	for _, w := range list.Windows {
		all = append(all, w.Title)
	}
	return all
}

func awaitTitle(t *testing.T, r *rig.Rig, ref, prefix string) (title string) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		all := titles(t, r, ref)
		for _, title = range all {
			if strings.HasPrefix(title, prefix) {
				return nil
			}
		}
		return fmt.Errorf("no window is called %s: %q", prefix, all)
	})
	return title
}

func shoot(t *testing.T, r *rig.Rig, ref, name string) {
	t.Helper()
	shot, err := r.Owner.Screenshot(t.Context(), ref, client.ScreenshotOptions{})
	require.NoError(t, err)
	if dir := os.Getenv("BELLJAR_TEST_SHOTS"); dir != "" {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o644))
	}
}

// machines counts the folders of sandboxes, and of what is to become one.
func machines(home string) int {
	entries, _ := os.ReadDir(filepath.Join(home, "sandboxes"))
	return len(entries)
}
