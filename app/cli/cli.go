// Package cli is the belljar command. Apart from serve, config, setup and the
// making of images, it is a plain client of the API.
package cli

import (
	"context"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/hypervisor"
)

// Options are the parts that only the main package may import.
type Options struct {
	Backends []hypervisor.Backend
	Viewer   fs.FS
}

// app is one run of the command.
type app struct {
	Options
	stdin          io.Reader
	stdout, stderr io.Writer
	json           bool
	// parsed is set once the command line has been accepted.
	parsed bool
}

// Main runs the command line and returns the exit status.
func Main(options Options) int {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	// The first Ctrl-C cleans up; a second one ends the program at once.
	context.AfterFunc(ctx, stop)
	a := &app{Options: options, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	return a.execute(ctx, os.Args[1:])
}

func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	// Listening for a hang-up would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.parsed {
		// Parsing may have stopped short of the flag.
		a.json = a.json || slices.Contains(args, "--json")
		err = usageError{err}
	}
	return a.fail(ctx, cmd, err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "belljar",
		Short: "Disposable desktops in virtual machines, for computer-use agents",
		Long: "Belljar gives an agent a disposable desktop in a virtual machine.\n\n" +
			"Start with `belljar up --view`. While there is only one sandbox, [NAME] may be left out.",
		Version:       client.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// Cobra checks these only later, where they would not look like usage.
			if err := cmd.ValidateFlagGroups(); err != nil {
				return err
			}
			a.parsed = true
			return nil
		},
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results and errors as JSON")
	addGroup(root, "Sandboxes:",
		a.upCommand(), a.runCommand(), a.lsCommand(), a.showCommand(), a.viewCommand(), a.rmCommand(),
		a.suspendCommand(), a.resumeCommand(), a.restartCommand(), a.resizeCommand(), a.lifetimeCommand(), a.updateCommand())
	addGroup(root, "Copies:", a.checkpointCommand(), a.forkCommand(), a.rollbackCommand())
	addGroup(root, "Starting quickly:", a.poolCommand(), a.templatesCommand())
	addGroup(root, "The built-in agent:", a.demoCommand(), a.taskCommand(), a.modelKeyCommand())
	addGroup(root, "Commands and files:",
		a.execCommand(), a.processCommand(), a.shellCommand(), a.cpCommand(), a.overlayCommand(), a.filesCommand())
	addGroup(root, "Services:", a.forwardCommand(), a.linkCommand())
	addGroup(root, "The desktop:",
		a.screenshotCommand(), a.openCommand(), a.clickCommand(), a.moveCommand(), a.dragCommand(), a.scrollCommand(),
		a.typeCommand(), a.keyCommand(), a.actCommand(), a.cursorCommand(), a.elementsCommand(), a.windowsCommand(), a.windowCommand(), a.clipboardCommand())
	addGroup(root, "Agents:", a.connectCommand(), a.mcpCommand(), a.cuaCommand())
	addGroup(root, "Guards:",
		a.allowCommand(), a.networkCommand(), a.profileCommand(), a.secretCommand(), a.shareCommand(), a.reviewCommand(),
		a.timelineCommand(), a.historyCommand(), a.takeoverCommand(), a.stopAgentsCommand(), a.askAgainCommand())
	addGroup(root, "Belljar itself:",
		a.serveCommand(), a.quitCommand(), a.doctorCommand(), a.setupCommand(), a.eventsCommand(), a.tokenCommand(), a.remoteCommand(),
		a.limitsCommand(), a.configCommand(), a.imageCommand(), a.selftestCommand(), a.reportCommand(), a.benchCommand(), a.versionCommand(), a.uninstallCommand())
	root.AddCommand(elevatedCommand(), endProgramCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent returns a command that only holds others. It can run, because cobra
// would otherwise answer a mistyped subcommand with help and status 0.
func parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(children...)
	return cmd
}
