package vendors

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	"belljar/app/client"
	"belljar/app/settings"
)

//go:embed shell.sh
var shellScript string

// bash serves Anthropic's bash tool. The shell lives in the guest, so it is frozen,
// saved and forked with the guest's other commands.
func (t *Turn) bash(ctx context.Context, input json.RawMessage) (string, error) {
	var in struct {
		Command string
		Restart bool
	}
	if err := arguments(input, &in); err != nil {
		return "", err
	}
	switch {
	case in.Restart:
		_, err := t.shell(ctx, "")
		return "The shell has been restarted.", err
	case strings.TrimSpace(in.Command) == "" || strings.ContainsRune(in.Command, 0):
		return "", invalid("Give a command, with no NUL character in it, or restart.")
	}
	if err := settings.CommandBytes.Check(t.Config, "The size of the command", len(in.Command)); err != nil {
		return "", err
	}
	result, err := t.shell(ctx, in.Command)
	if err != nil {
		return "", err
	}
	output := clip(lines(result.Stdout, result.Stderr), settings.ToolOutputChars.In(t.Config))
	if result.TimedOut {
		_, err := t.shell(ctx, "")
		return "", cmp.Or[error](err, invalid("%s", lines(output, fmt.Sprintf(
			"The command did not end within %d seconds, so the shell was restarted. Run long commands in the background.", settings.ShellCommandS.In(t.Config)))))
	}
	if result.ExitCode != 0 {
		output = lines(output, fmt.Sprintf("Exit status %d.", result.ExitCode))
	}
	// Anthropic refuses a text that is blank.
	if strings.TrimSpace(output) == "" {
		return "(no output)", nil
	}
	return output, nil
}

// shell ends the caller's shell if there is no command.
func (t *Turn) shell(ctx context.Context, command string) (client.ExecResult, error) {
	return t.Computer.Script(ctx, cmp.Or(command, "(a restart of the shell)"), client.ExecRequest{
		Argv: []string{shellScript, t.Caller}, Stdin: command, TimeoutS: new(float64(settings.ShellCommandS.In(t.Config))),
	})
}

// lines puts one text below another.
func lines(first, second string) string {
	if first != "" && second != "" && !strings.HasSuffix(first, "\n") {
		first += "\n"
	}
	return first + second
}

// clip keeps both ends of a long text.
func clip(text string, most int) string {
	chars := []rune(text)
	if len(chars) <= most {
		return text
	}
	return fmt.Sprintf("%s\n[%d characters left out]\n%s", string(chars[:most-most/2]), len(chars)-most, string(chars[len(chars)-most/2:]))
}
