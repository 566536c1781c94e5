package client

import (
	"context"
	"os/exec"
)

// ShellWarning is for whoever connects an MCP client.
const ShellWarning = "A client that has a shell or file tools on this computer is not confined by Belljar: " +
	"with them its agent can reach your files and the network, and read Belljar's owner token. " +
	"Turn those tools off if the sandbox is to be its only way to act."

// Connection is how an MCP client stands, and what `belljar connect` did to it.
type Connection struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Files hold the client's settings.
	Files     []string `json:"files"`
	Connected bool     `json:"connected"`
	// Profile is empty if its sandboxes get the default one.
	Profile string `json:"profile,omitempty"`

	Changed bool     `json:"changed,omitempty"`
	Backups []string `json:"backups,omitempty"`
	Revoked bool     `json:"revoked,omitempty"`
	Warning string   `json:"warning,omitempty"`
}

// ConnectionList has every client that Belljar can be registered with.
type ConnectionList struct {
	Clients []Connection `json:"clients"`
}

// Connections says how each client stands. It runs `belljar connect`, as do the next
// two, since where clients keep their settings depends on the caller's environment.
func Connections(ctx context.Context) (*ConnectionList, error) {
	return runConnect[ConnectionList](ctx)
}

// AddConnection registers Belljar with a client.
func AddConnection(ctx context.Context, name, profile string) (*Connection, error) {
	return runConnect[Connection](ctx, "--profile="+profile, "--", name)
}

// RemoveConnection undoes that.
func RemoveConnection(ctx context.Context, name string) (*Connection, error) {
	return runConnect[Connection](ctx, "--remove", "--", name)
}

func runConnect[T any](ctx context.Context, args ...string) (*T, error) {
	program, err := installedProgram()
	if err != nil {
		return nil, err
	}
	return answerOf[T](exec.CommandContext(ctx, program, append([]string{"connect", "--json"}, args...)...))
}
