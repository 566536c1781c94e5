package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"belljar/app/client"
)

const commandHelp = "One word is run by the guest's shell; several are a program and its arguments. " +
	"The exit status is the command's, 124 after --timeout, or 125 if Belljar failed."

// guestCommand is what exec and run are asked to run.
type guestCommand struct {
	request client.ExecRequest
	timeout time.Duration
	stdin   bool
}

func (g *guestCommand) addFlags(cmd *cobra.Command) {
	cmd.Annotations = map[string]string{passesStatus: ""}
	f := cmd.Flags()
	// What follows the command's first word is the guest's, flags included.
	f.SetInterspersed(false)
	f.StringVar(&g.request.Cwd, "cwd", "", "the `FOLDER` to run in (default ~)")
	f.Var(valueFlag("DURATION", &g.timeout, parseDuration), "timeout", "end the command after this long")
	f.BoolVarP(&g.stdin, "stdin", "i", false, "read standard input to its end first, and pass it on")
	f.BoolVar(&g.request.Root, "root", false, "run as root")
}

func (g *guestCommand) take(words []string) error {
	switch len(words) {
	case 0:
		return usagef("There is no command to run. Put it after --.")
	case 1:
		g.request.Command = words[0]
	default:
		g.request.Argv = words
	}
	return nil
}

// build returns the request, with standard input if that was asked for.
func (g *guestCommand) build(ctx context.Context, a *app, c *client.Client) (client.ExecRequest, error) {
	request := g.request
	request.TimeoutS = new(g.timeout.Seconds())
	if !g.stdin {
		return request, nil
	}
	input, err := readInput(ctx, c, a.stdin)
	request.Stdin = string(input)
	// JSON output is text, and one encoding serves both ways.
	if a.json && !request.Background {
		return request, cmp.Or(err, checkText(input))
	}
	request.Encoding, request.Stdin = client.EncodingBase64, base64.StdEncoding.EncodeToString(input)
	return request, err
}

func (a *app) execCommand() *cobra.Command {
	var (
		g   guestCommand
		ref string
	)
	cmd := &cobra.Command{
		Use:               "exec [NAME] -- COMMAND...",
		Short:             "Run a command in a sandbox",
		Long:              "Run a command in a sandbox and stream its output. " + commandHelp,
		Example:           "  belljar exec -- ls -l\n  belljar exec work -- 'ls | wc -l'\n  belljar exec work -i -- python3 - < script.py",
		ValidArgsFunction: completeFirstSandbox,
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if ref, args, err = splitName(cmd, args); err != nil {
				return err
			}
			return g.take(args)
		},
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			t, err := choose(ctx, c, ref)
			if err != nil {
				return err
			}
			request, err := g.build(ctx, a, c)
			if err != nil {
				return err
			}
			return a.exec(ctx, t, request)
		}),
	}
	g.addFlags(cmd)
	cmd.Flags().VarP(pairsFlag(&g.request.Env), "env", "e", "set a variable; may be repeated")
	cmd.Flags().BoolVarP(&g.request.Background, "background", "d", false, "print an ID for the process command, and return at once")
	return cmd
}

// splitName takes the NAME off the front, unless "--" came first, and reads the
// flags between it and the command.
func splitName(cmd *cobra.Command, args []string) (ref string, words []string, err error) {
	if cmd.ArgsLenAtDash() == 0 || len(args) == 0 {
		return "", args, nil
	}
	if err := checkName(args[0]); err != nil {
		return "", nil, err
	}
	if err := cmd.Flags().Parse(args[1:]); err != nil {
		return "", nil, err
	}
	if help, _ := cmd.Flags().GetBool("help"); help {
		return "", nil, pflag.ErrHelp
	}
	return args[0], cmd.Flags().Args(), nil
}

func (a *app) exec(ctx context.Context, t target, request client.ExecRequest) error {
	switch {
	case request.Background:
		started, err := t.ExecBackground(ctx, t.ref, request)
		if err != nil {
			return err
		}
		return a.result(started, "%s", started.ID)
	case a.json:
		result, err := t.Exec(ctx, t.ref, request)
		if err != nil {
			return err
		}
		return cmp.Or(a.printJSON(result), a.passStatus(result.ExitCode, result.TimedOut))
	}
	exit, err := t.ExecStream(ctx, t.ref, request, a.stdout, a.stderr)
	if errors.Is(err, syscall.EPIPE) && !client.IsCode(err, client.CodeUnavailable) {
		return exitStatus(128 + int(syscall.SIGPIPE))
	}
	if err != nil {
		return err
	}
	return a.passStatus(exit.ExitCode, exit.TimedOut)
}

// passStatus ends as the guest's command did.
func (a *app) passStatus(code int, timedOut bool) error {
	switch {
	case timedOut:
		a.note("The command timed out and was ended.")
		return exitStatus(statusTimedOut)
	case code < 0 || code > 255:
		// The OS keeps only the low byte, which could read as success.
		return exitStatus(255)
	}
	return exitStatus(code)
}

func (a *app) runCommand() *cobra.Command {
	var (
		g guestCommand
		// Whatever the settings say, nothing stays for good if this process is killed.
		o = upOptions{request: client.CreateRequest{Persistent: new(false), OnExpire: "delete"}}
	)
	cmd := &cobra.Command{
		Use:     "run -- COMMAND...",
		Short:   "Run a command in a new sandbox, then delete it",
		Long:    "Make a sandbox, run a command in it and delete it. " + commandHelp,
		Example: "  belljar run -- python3 -c 'print(6*7)'",
		Args:    func(_ *cobra.Command, args []string) error { return g.take(args) },
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			request, err := g.build(ctx, a, c)
			if err != nil {
				return err
			}
			return a.runOnce(ctx, c, o, request)
		}),
	}
	g.addFlags(cmd)
	addCreateFlags(cmd, &o.request)
	return cmd
}

func (a *app) runOnce(ctx context.Context, c *client.Client, o upOptions, request client.ExecRequest) error {
	// A reader that leaves early, as head does, must not end us before the delete.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	defer signal.Stop(broken)
	sandbox, err := a.obtain(ctx, c, o)
	if err != nil {
		return err
	}
	defer a.discard(ctx, c, sandbox)
	a.warnIfEmulated(sandbox)
	a.noteLeftOut(ctx, c, sandbox)
	a.warn(sandbox.Warnings)
	return a.exec(ctx, target{c, sandbox.ID}, request)
}

func (a *app) processCommand() *cobra.Command {
	read := &cobra.Command{Use: "read [NAME] ID", Short: "Print a background command's output so far, and its state"}
	stop := &cobra.Command{Use: "stop [NAME] ID", Short: "End a background command and all that it started"}
	return parent("process", "Read or stop what exec --background started",
		onSandbox(read, 1, a.readProcess),
		onSandbox(stop, 1, func(ctx context.Context, t target, args []string) error {
			if err := t.StopProcess(ctx, t.ref, args[0]); err != nil {
				return err
			}
			return a.done()
		}))
}

func (a *app) readProcess(ctx context.Context, t target, args []string) error {
	options := client.ProcessOptions{Encoding: client.EncodingBase64}
	if a.json {
		options.Encoding = client.EncodingText
	}
	p, err := t.Process(ctx, t.ref, args[0], options)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(p)
	}
	if p.Truncated {
		a.note("Only the end of the output was kept.")
	}
	if err := errors.Join(writeBase64(a.stdout, p.Stdout), writeBase64(a.stderr, p.Stderr)); err != nil {
		return err
	}
	switch {
	case p.TimedOut:
		a.note("It timed out and was ended.")
	case p.ExitCode == nil:
		a.note("It is still running.")
	default:
		a.note("It exited with status %d.", *p.ExitCode)
	}
	return nil
}

func writeBase64(w io.Writer, encoded string) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
