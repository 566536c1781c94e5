// Command belljar-task is the built-in agent. The daemon starts it for each task.
package main

import (
	"fmt"
	"os"

	"golang.org/x/term"

	"belljar/app/agentloop"
)

func main() {
	if len(os.Args) > 1 || term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, "Belljar starts this program by itself. Use `belljar task`.")
		os.Exit(2)
	}
	if err := agentloop.Serve(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
