package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"runtime"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
)

// place is one side of a copy.
type place struct {
	guest bool
	// ref is empty for the only sandbox.
	ref  string
	path string
}

var guestPlace = regexp.MustCompile(`(?s)^((?:local:|(?i:direct):[\w-]+:)?[\w-]+|):(.*)$`)

func parsePlace(arg, goos string) place {
	match := guestPlace.FindStringSubmatch(arg)
	isDrive := goos == "windows" && match != nil && len(match[1]) == 1
	if match == nil || isDrive {
		return place{path: arg}
	}
	return place{guest: true, ref: match[1], path: cmp.Or(match[2], "~/")}
}

// copier carries out one cp command.
type copier struct {
	app *app
	target
	// many is set if there are several sources, so that the target must be a folder.
	many bool

	Files   int       `json:"files"`
	Bytes   int64     `json:"bytes"`
	Skipped []skipped `json:"skipped"`
}

type skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (a *app) cpCommand() *cobra.Command {
	var places []place
	cmd := &cobra.Command{
		Use:   "cp SOURCE... TARGET",
		Short: "Copy files and folders into or out of a sandbox",
		Long: "Copy files and folders into or out of a sandbox.\n\n" +
			"The sandbox's side is NAME:PATH, or :PATH for the only sandbox; a relative PATH starts at the desktop user's home. " +
			"- is standard input or output. Links and special files inside a folder are left out, and the status is then 1.",
		Example:           "  belljar cp report.pdf work:Documents/\n  belljar cp work:Downloads ./saved\n  belljar cp :notes.txt -",
		ValidArgsFunction: completeCopy,
		Args: cobra.MatchAll(cobra.MinimumNArgs(2), func(_ *cobra.Command, args []string) (err error) {
			places, err = parsePlaces(args)
			return err
		}),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
			return a.copy(ctx, c, places[:len(places)-1], places[len(places)-1])
		}),
	}
	cmd.Flags().BoolP("recursive", "r", false, "has no effect: folders are always copied whole")
	return cmd
}

func parsePlaces(args []string) ([]place, error) {
	places := make([]place, len(args))
	for i, arg := range args {
		if arg == "" {
			return nil, usagef("A path is empty.")
		}
		places[i] = parsePlace(arg, runtime.GOOS)
	}
	to := places[len(places)-1]
	for _, from := range places[:len(places)-1] {
		if from.guest == to.guest {
			return nil, usagef("Exactly one side must be in a sandbox, as NAME:PATH. Put ./ before a local name that has a colon.")
		}
	}
	return places, nil
}

func (a *app) copy(ctx context.Context, c *client.Client, sources []place, to place) (err error) {
	job := &copier{app: a, many: len(sources) > 1, Skipped: []skipped{}}
	for _, from := range sources {
		if job.target, err = choose(ctx, c, cmp.Or(from.ref, to.ref)); err != nil {
			return err
		}
		transfer := job.upload
		if from.guest {
			transfer = job.download
		}
		if err := transfer(ctx, from.path, to.path); err != nil {
			return err
		}
	}
	if !to.guest && to.path == "-" {
		return nil
	}
	if err := a.result(job, "Copied %s, %s.", count(job.Files, "file"), count(job.Bytes, "byte")); err != nil || len(job.Skipped) == 0 {
		return err
	}
	return exitStatus(statusFailed)
}

func count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (c *copier) copied(bytes int64) {
	c.Files++
	c.Bytes += bytes
}

func (c *copier) skip(path, reason string) {
	c.Skipped = append(c.Skipped, skipped{path, reason})
	c.app.note("Left out %s: %s", path, reason)
}

const notRegular = "It is a link or a special file."

func notAFolder(path string) error {
	return fault.New(fault.Invalid, "%s is not a folder, so it cannot take several sources.", path).
		WithHint("End it with / to make the folder.")
}
