package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"belljar/app/client"
)

// This makes a sandbox as an agent, runs a command, opens the editor and saves a screenshot.
func Example() {
	if err := greet(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func greet(ctx context.Context) error {
	c, err := client.Connect(ctx, client.Options{Agent: true, Start: true})
	if err != nil {
		return err
	}
	sandbox, err := c.Create(ctx, client.CreateRequest{})
	if err != nil {
		return err
	}
	defer func() {
		if err := c.Delete(ctx, sandbox.ID); err != nil {
			log.Print(err)
		}
	}()

	result, err := c.Exec(ctx, sandbox.ID, client.ExecRequest{Command: "uname -s"})
	if err != nil {
		return err
	}
	fmt.Print(result.Stdout)

	batch, err := c.Act(ctx, sandbox.ID, client.ActionsRequest{
		Actions:    []client.Action{{Type: client.ActionOpen, Target: "editor"}},
		Screenshot: &client.ScreenshotOptions{},
	})
	if err != nil {
		return err
	}
	if err := batch.Err(); err != nil {
		return err
	}
	return os.WriteFile("desktop.png", batch.Screenshot.Data, 0o600)
}

func ExampleIsCode() {
	err := fmt.Errorf("making a sandbox: %w", &client.Error{Code: client.CodeExists, Detail: "The name is taken."})
	fmt.Println(client.IsCode(err, client.CodeExists), client.IsCode(err, client.CodeNotFound))
	// Output: true false
}
