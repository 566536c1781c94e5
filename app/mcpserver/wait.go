package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"belljar/app/client"
)

type waitInput struct {
	ID   string `json:"id,omitempty" jsonschema:"From a call that said it is still running."`
	Stop bool   `json:"stop,omitempty" jsonschema:"End it instead."`
	target
}

var waitTool = tool[waitInput]{
	name: "wait", title: "Wait for an earlier call",
	description: "With an id, waits for the result of a call that was still running, or reads a background command's output. " +
		"With none, waits until the sandbox has started and the owner has handed it back, and returns a screenshot. Repeat it as often as it says.",
	serve: wait,
}

const stopped = "It is stopped."

func wait(patience context.Context, s *session, in waitInput) *reply {
	id := strings.TrimSpace(in.ID)
	j := s.findJob(func(j *job) bool { return j.id == id })
	switch {
	case j != nil && in.Stop && !j.finished():
		s.forget(j)
		return says(stopped)
	case j != nil:
		return s.await(patience, j)
	case strings.HasPrefix(id, jobPrefix), id == "" && in.Stop:
		return failure(fmt.Errorf("No call has the id %.40q. A result can be fetched only once.", id))
	case id != "":
		return s.run(patience, in.Sandbox, "", func(ctx context.Context, c *call) (*reply, error) { return readProcess(ctx, c, id, in.Stop) })
	}
	return s.run(patience, in.Sandbox, in.Sandbox+"\x00hand-back", func(ctx context.Context, c *call) (*reply, error) {
		if !c.sandbox.TakenOver {
			return c.look(ctx, &reply{})
		}
		return c.awaitHandBack(ctx)
	})
}

const handBackPoll = 250 * time.Millisecond

func (c *call) awaitHandBack(ctx context.Context) (*reply, error) {
	c.perishable = true
	c.meanwhile(func() string { return "The owner has taken over the sandbox, and has not handed it back yet." })
	for {
		now, err := c.Get(ctx, c.sandbox.ID)
		switch {
		case err != nil:
			return nil, err
		case !now.TakenOver && now.Phase == client.Ready && !now.Suspended:
			return c.look(ctx, says("The owner has handed the sandbox back."))
		case !now.TakenOver:
			return says("The owner has handed the sandbox back. Take a screenshot before you go on."), nil
		}
		select {
		case <-time.After(handBackPoll):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
