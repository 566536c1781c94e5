package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"belljar/app/client"
	"belljar/app/settings"
)

type execInput struct {
	Command    string   `json:"command"`
	Cwd        string   `json:"cwd,omitempty" jsonschema:"The home folder if left out."`
	Stdin      string   `json:"stdin,omitempty"`
	TimeoutS   *float64 `json:"timeout_s,omitempty" jsonschema:"Seconds after which it is ended: 120 if left out, and none in the background. 0 is none."`
	Background bool     `json:"background,omitempty" jsonschema:"Return at once and leave it running, as for a server or an app."`
	target
}

var execTool = tool[execInput]{
	name: "exec", title: "Run a command in the sandbox",
	description: "Runs a shell command in the sandbox, never on the user's computer, and returns its exit code and output. " +
		"It runs as the desktop's user, without root, in a new shell each time. " +
		"A long one returns its output so far and an id for wait, and goes on running.",
	serve: inSandbox(execute),
}

func execute(ctx context.Context, c *call, in execInput) (*reply, error) {
	req := client.ExecRequest{Command: in.Command, Cwd: in.Cwd, Stdin: in.Stdin, TimeoutS: in.TimeoutS}
	if in.Background {
		started, err := c.ExecBackground(ctx, c.sandbox.ID, req)
		if err != nil {
			return nil, err
		}
		return says("It runs in the background. Call wait with id %q to read its output, or with stop: true to end it.", started.ID), nil
	}
	output := c.newExcerpt()
	c.meanwhile(output.take)
	exit, err := c.ExecStream(ctx, c.sandbox.ID, req, output, output)
	if err != nil {
		return failure(err).say(output.take()), nil
	}
	return ending(exit.ExitCode, exit.TimedOut).say(output.take()), nil
}

func ending(exitCode int, timedOut bool) *reply {
	if timedOut {
		return says("It timed out and was ended. Give a larger timeout_s, or background: true.").failed()
	}
	return says("Exit code %d.", exitCode)
}

// readProcess reads or ends a command that runs in the background.
func readProcess(ctx context.Context, c *call, id string, stop bool) (*reply, error) {
	if stop {
		return says(stopped), c.StopProcess(ctx, c.sandbox.ID, id)
	}
	p, err := c.Process(ctx, c.sandbox.ID, id, client.ProcessOptions{})
	if err != nil {
		return nil, err
	}
	r := says("It is still running.")
	if p.ExitCode != nil {
		r = ending(*p.ExitCode, p.TimedOut)
	}
	output := c.newExcerpt()
	_, _ = output.Write([]byte(p.Stdout + p.Stderr)) // It never fails.
	return r.say(output.take()), nil
}

// excerpt keeps the start and the end of a command's output.
type excerpt struct {
	half int

	mu         sync.Mutex
	start, end []byte
	leftOut    int
}

func (c *call) newExcerpt() *excerpt { return &excerpt{half: settings.MCPTextBytes.In(c.config) / 2} }

func (e *excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n := min(len(p), e.half-len(e.start))
	e.start, e.end = append(e.start, p[:n]...), append(e.end, p[n:]...)
	over := max(len(e.end)-e.half, 0)
	e.end, e.leftOut = e.end[over:], e.leftOut+over
	return len(p), nil
}

// take returns what came since it was last called.
func (e *excerpt) take() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	gap := ""
	if e.leftOut > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out. To see them, send the output to a file.]\n", e.leftOut)
	}
	text := string(e.start) + gap + string(e.end)
	e.start, e.end, e.leftOut = nil, nil, 0
	return strings.ToValidUTF8(text, "\uFFFD")
}
