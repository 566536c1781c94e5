// Command go makes a sandbox, types into its terminal, reads back what that wrote
// and saves screen.png, with the agent token alone.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"belljar/app/client"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	c, err := client.Connect(ctx, client.Options{Agent: true})
	if err != nil {
		return err
	}
	sandbox, err := c.Create(ctx, client.CreateRequest{Profile: client.ProfileOffline})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Delete(context.Background(), sandbox.ID)) }()

	batch, err := c.Act(ctx, sandbox.ID, client.ActionsRequest{
		Actions: []client.Action{
			{Type: "open", Target: "terminal"},
			{Type: "type", Text: "echo Hello from Go, $USER >hello.txt\n"},
		},
		Screenshot: &client.ScreenshotOptions{},
	})
	if err != nil {
		return err
	}
	if err := batch.Err(); err != nil {
		return err
	}
	if err := os.WriteFile("screen.png", batch.Screenshot.Data, 0o644); err != nil {
		return err
	}
	result, err := c.Exec(ctx, sandbox.ID, client.ExecRequest{Command: "until test -s hello.txt; do sleep 0.1; done; cat hello.txt"})
	if err != nil {
		return err
	}
	fmt.Print(result.Stdout)
	return nil
}
