// Package pipe is what the daemon and belljar-task say to each other, as one JSON
// value after another. The program reads an Order and then Sights from its standard
// input, writes Reports to its standard output, and ends when its input does.
package pipe

import "belljar/app/client"

// Version changes when a program of another build would misread these.
const Version = 1

// Order is all that the program knows. It takes no argument and reads no file.
type Order struct {
	Version int
	// Daemon, Token and Sandbox are where and as whom it acts.
	Daemon, Token, Sandbox string

	client.TaskRequest
	Key string
	// Proxy is a URL, or empty to follow the environment.
	Proxy string

	ReplyTokens, Screenshots, Retries, ReplyTimeoutS int
}

// Sight is how the sandbox stands.
type Sight struct {
	// Closed is why it cannot be used now, or empty.
	Closed string
	// Breaks counts the times that it was closed, after each of which the screen may be another.
	Breaks int
}

// Closed says why an agent cannot use the sandbox now, if it cannot.
func Closed(view client.Sandbox) string {
	switch {
	case view.TakenOver:
		return "You are driving. It goes on when you hand back."
	case view.Suspended:
		return "The sandbox is suspended. It goes on when you resume that."
	case view.Phase != client.Ready:
		return "The sandbox is starting."
	}
	return ""
}

// Report is a change of the task. Step replaces any earlier one of its number.
type Report struct {
	Step    *client.TaskStep `json:",omitempty"`
	Tokens  int
	Waiting string
	// State and Result are in the last report alone.
	State, Result string
}
