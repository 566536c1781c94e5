package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

// The exit statuses, besides 0 and those of a guest's command.
const (
	statusFailed      = 1
	statusUsage       = 2
	statusTimedOut    = 124
	statusNotRun      = 125 // Belljar failed, where 1 and 2 could be the guest's
	statusInterrupted = 130
)

// passesStatus is the annotation of commands that exit as the guest's did.
const passesStatus = "passes-status"

// exitStatus ends the program with that status, all having been said.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// fail reports err and returns the exit status for it.
func (a *app) fail(ctx context.Context, cmd *cobra.Command, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	problem, status := describe(err), statusFailed
	if _, ok := errors.AsType[usageError](err); ok {
		problem, status = describeUsage(cmd, err), statusUsage
	}
	if _, ok := cmd.Annotations[passesStatus]; ok {
		status = statusNotRun
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		if a.json {
			a.printError(&client.Error{Code: client.CodeCancelled, Detail: "Interrupted."})
		}
		return statusInterrupted
	}
	a.printError(problem)
	return status
}

// describe gives any error the form of the API's.
func describe(err error) *client.Error {
	if e, ok := errors.AsType[*client.Error](err); ok {
		return e
	}
	if e, ok := errors.AsType[*fault.Error](err); ok {
		// It arose in this process, so its cause is the user's to see.
		return &client.Error{Code: string(e.Code), Detail: e.Error(), Hint: e.Hint}
	}
	code := client.CodeInternal
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = client.CodeNotFound
	case errors.Is(err, fs.ErrPermission):
		code = client.CodeForbidden
	case errors.As(err, new(usageError)):
		code = client.CodeInvalid
	}
	return &client.Error{Code: code, Detail: err.Error()}
}

func describeUsage(cmd *cobra.Command, err error) *client.Error {
	return &client.Error{
		Code:   client.CodeInvalid,
		Detail: strings.Join(strings.Fields(err.Error()), " "),
		Hint:   fmt.Sprintf("Usage: %s. `%s --help` says more.", usageLine(cmd), cmd.CommandPath()),
	}
}

func usageLine(cmd *cobra.Command) string {
	if cmd.HasSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return strings.TrimSuffix(cmd.UseLine(), " [flags]")
}

// printError writes the form that client.Connect reads back from a daemon that
// could not start.
func (a *app) printError(e *client.Error) {
	if a.json {
		_ = a.printJSON(map[string]any{"error": e}) // There is nowhere left to report to.
		return
	}
	// A command's output follows on lines of its own, set in so that none passes for ours.
	lead := "Error: "
	for line := range strings.SplitSeq(e.Detail, "\n") {
		a.note("%s%s", lead, line)
		lead = "  "
	}
	if e.Hint != "" {
		a.note("Hint: %s", e.Hint)
	}
}
