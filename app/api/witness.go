package api

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"

	"belljar/app/client"
	"belljar/app/history"
	"belljar/app/sandbox"
	"belljar/guest/wire"
)

// witness notes in the timeline what a call does to its sandbox.
func (s *Server) witness(ctx context.Context) history.Witness {
	box, caller := sandboxOf(ctx), callerOf(ctx)
	return s.History.Of(box).Witness(box, history.Actor{Name: caller.Name, Owner: caller.Owner, Viewer: ticketOf(ctx) != nil})
}

// noteCommand notes a command that is about to start. Its env is left out.
func (s *Server) noteCommand(ctx context.Context, verb string, command wire.Exec) (end func(history.Outcome)) {
	if command.Root {
		verb += " as root"
	}
	if command.Cwd != "" {
		verb += fmt.Sprintf(" in %.100s", command.Cwd)
	}
	if verb != "Ran" {
		verb += ":"
	}
	return s.witness(ctx).Command(verb, commandLine(command), command.Stdin)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commandLine is a command as a shell would take it.
func commandLine(command wire.Exec) string {
	if len(command.Argv) == 0 {
		return command.Command
	}
	words := make([]string, len(command.Argv))
	for i, word := range command.Argv {
		if words[i] = word; !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func outcomeOf(use *sandbox.Use, exit wire.Exit, err error) history.Outcome {
	switch {
	case err != nil:
		return history.Outcome{Err: use.Explain(err)}
	case exit.TimedOut:
		return history.Outcome{ExitCode: &exit.Code, Reason: "It timed out."}
	}
	return history.Outcome{ExitCode: &exit.Code}
}

// alertIfProtected reports an attempt on the guest's protected config. The
// guest itself refuses it.
func alertIfProtected(ctx context.Context, use *sandbox.Use, verb, path string) {
	if use.Machine.Guest().Protected(path) {
		sandboxOf(ctx).Note(client.TimelineEvent{
			Kind: client.KindAlert, Alert: client.AlertProtectedWrite, Actor: callerOf(ctx).Name, Viewer: ticketOf(ctx) != nil,
			Path: path, Summary: fmt.Sprintf("Tried to %s %.200s, which is protected config in the sandbox", verb, path),
		})
	}
}

// counted is a reader that knows how much was read.
type counted struct {
	io.Reader
	n int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}
