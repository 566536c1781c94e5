//go:build guest && linux

// Package mcp tests `belljar connect`, `belljar mcp` and /mcp with the TypeScript SDK as the client.
package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/e2e/rig"
)

type args = map[string]any

// agent is a running e2e/clients/mcp.ts.
type agent struct {
	// PID is that of `belljar mcp`.
	PID   int
	Tools []struct{ Name string }

	node    *exec.Cmd
	input   io.WriteCloser
	results *json.Decoder
}

// startAgent gives the client no variable at all, so it has none to hand on.
func startAgent(t *testing.T, arguments ...string) *agent {
	a := &agent{node: exec.Command("node", append([]string{"--import", "tsx", "mcp.ts"}, arguments...)...)}
	a.node.Dir, a.node.Env, a.node.Stderr = "../clients", []string{}, os.Stderr
	var err error
	a.input, err = a.node.StdinPipe()
	require.NoError(t, err)
	output, err := a.node.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, a.node.Start())
	t.Cleanup(func() { _ = a.node.Process.Kill(); _ = a.node.Wait() })
	a.results = json.NewDecoder(output)
	require.NoError(t, a.results.Decode(a))
	return a
}

func (a *agent) leave(t *testing.T) {
	require.NoError(t, a.input.Close())
	require.NoError(t, a.node.Wait())
}

type result struct {
	IsError bool
	Content []struct {
		Text, MimeType string
		Data           []byte
	}
	StructuredContent any
}

func (r result) String() string {
	var texts []string
	for _, block := range r.Content {
		texts = append(texts, block.Text)
	}
	return strings.Join(texts, "\n")
}

var idInWords = regexp.MustCompile(`wait with id "(.*?)"`)

func (r result) id(t *testing.T) string {
	t.Helper()
	require.Regexp(t, idInWords, r.String())
	return idInWords.FindStringSubmatch(r.String())[1]
}

// picture also keeps it, if BELLJAR_TEST_SHOTS names a folder.
func (r result) picture(t *testing.T, name string) (size image.Point, format string, data []byte) {
	t.Helper()
	for _, block := range r.Content {
		if config, format, err := image.DecodeConfig(bytes.NewReader(block.Data)); err == nil {
			require.Equal(t, "image/"+format, block.MimeType)
			if dir := os.Getenv("BELLJAR_TEST_SHOTS"); dir != "" {
				require.NoError(t, os.WriteFile(filepath.Join(dir, "mcp-"+name+"."+format), block.Data, 0o644))
			}
			return image.Pt(config.Width, config.Height), format, block.Data
		}
	}
	t.Fatalf("no picture in: %s", r)
	return
}

func (a *agent) send(t *testing.T, tool string, arguments args) {
	if arguments == nil {
		arguments = args{}
	}
	require.NoError(t, json.NewEncoder(a.input).Encode(args{"name": tool, "arguments": arguments}))
}

func (a *agent) receive(t *testing.T) (r result) {
	t.Helper()
	require.NoError(t, a.results.Decode(&r))
	require.Nil(t, r.StructuredContent)
	return r
}

func (a *agent) call(t *testing.T, tool string, arguments args) result {
	t.Helper()
	a.send(t, tool, arguments)
	return a.receive(t)
}

// finish does what the results say, as a model would, until the call has an outcome.
func (a *agent) finish(t *testing.T, tool string, arguments args) result {
	t.Helper()
	for end := time.Now().Add(rig.BootTimeout); time.Now().Before(end); {
		switch r := a.call(t, tool, arguments); {
		case strings.Contains(r.String(), "still running, so do not repeat"):
			tool, arguments = "wait", args{"id": r.id(t)}
		case !strings.Contains(r.String(), "still starting"):
			return r
		}
	}
	t.Fatalf("%s never finished", tool)
	return result{}
}

// ok is finish for a call that must succeed, with these words.
func (a *agent) ok(t *testing.T, tool string, arguments args, words ...string) result {
	t.Helper()
	r := a.finish(t, tool, arguments)
	require.False(t, r.IsError, "%s: %s", tool, r)
	for _, word := range words {
		require.Contains(t, r.String(), word)
	}
	return r
}

func (a *agent) fails(t *testing.T, tool string, arguments args, words string) {
	t.Helper()
	r := a.finish(t, tool, arguments)
	require.Contains(t, r.String(), words)
	require.True(t, r.IsError, "%s: %s", tool, r)
}

func (a *agent) until(t *testing.T, patience time.Duration, tool string, arguments args, words string) (r result) {
	t.Helper()
	rig.Eventually(t, patience, func() error {
		if r = a.finish(t, tool, arguments); !strings.Contains(r.String(), words) {
			return errors.New(r.String())
		}
		return nil
	})
	return r
}

func actions(list ...client.Action) args { return args{"actions": list} }

func click(x, y int) client.Action { return client.Action{Type: client.ActionClick}.At(x, y) }

// sandboxes waits until there are n.
func sandboxes(t *testing.T, owner *client.Client, n int) (all []client.Sandbox) {
	t.Helper()
	rig.Eventually(t, 20*time.Second, func() error {
		list, err := owner.List(t.Context())
		require.NoError(t, err)
		if all = list.Sandboxes; len(all) != n {
			return fmt.Errorf("there are %d sandboxes, not %d", len(all), n)
		}
		return nil
	})
	return all
}

func belljar(t *testing.T, r *rig.Rig, userHome string, arguments ...string) string {
	t.Helper()
	cmd := exec.Command(r.Program, arguments...)
	cmd.Env = []string{"HOME=" + userHome, "PATH=" + os.Getenv("PATH"), "BELLJAR_HOME=" + r.Home, "BELLJAR_IMAGES=" + rig.Images(t)}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}
