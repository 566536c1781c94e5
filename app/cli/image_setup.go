package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/registry"
)

// imageCall has the daemon make an image.
type imageCall func(accept bool, progress func(client.Progress)) (*client.Image, error)

func acceptFlag(cmd *cobra.Command, accept *bool) *cobra.Command {
	cmd.Flags().BoolVar(accept, "accept", false, "accept the notice about a macOS image without being asked")
	return cmd
}

func (a *app) pullCommand() *cobra.Command {
	var req client.PullRequest
	var username string
	cmd := &cobra.Command{
		Use:   "pull REFERENCE",
		Short: "Get an image from a registry; or set up macOS, from Apple (the reference macos) or from a Tart or Lume image",
		Args:  cobra.ExactArgs(1),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) (err error) {
			req.Reference = args[0]
			if req.Credentials, err = a.credentials(ctx, c, req.Reference, username); err != nil {
				return err
			}
			return a.setUpImage(ctx, req.Accept, func(accept bool, progress func(client.Progress)) (*client.Image, error) {
				req.Accept = accept
				return c.PullImage(ctx, req, progress)
			})
		}),
		ValidArgsFunction: firstOnly(cobra.FixedCompletions([]string{client.ImageMacOS}, cobra.ShellCompDirectiveNoFileComp)),
	}
	cmd.Flags().StringVar(&req.Name, "name", "", "a `NAME` for it in the store (for macOS, by default macos)")
	return acceptFlag(usernameFlag(cmd, &username), &req.Accept)
}

func usernameFlag(cmd *cobra.Command, username *string) *cobra.Command {
	cmd.Flags().StringVar(username, "username", "", "sign in to the registry as `USER`, with the password from standard input")
	return cmd
}

// credentials include this process's variables, which a running daemon cannot see.
func (a *app) credentials(ctx context.Context, c *client.Client, reference, username string) (*client.Credentials, error) {
	if username == "" {
		ref, err := registry.Parse(reference)
		if err != nil {
			return nil, err
		}
		return registry.FromEnvironment(ref), nil
	}
	if isTerminal(a.stdin) {
		return nil, usagef("With --username, pipe the password in.")
	}
	password, err := readText(ctx, c, a.stdin)
	return &client.Credentials{Username: strings.TrimSpace(username), Password: strings.TrimRight(password, "\r\n")}, err
}

func (a *app) importMac(cmd *cobra.Command, req client.ImportRequest) error {
	return withDaemon(func(ctx context.Context, c *client.Client, _ []string) (err error) {
		if req.Path, err = filepath.Abs(req.Path); err != nil {
			return err
		}
		return a.setUpImage(ctx, req.Accept, func(accept bool, progress func(client.Progress)) (*client.Image, error) {
			req.Accept = accept
			return c.ImportImage(ctx, req, progress)
		})
	})(cmd, nil)
}

func (a *app) buildMac(cmd *cobra.Command, req client.BuildRequest) error {
	return withDaemon(func(ctx context.Context, c *client.Client, _ []string) error {
		return a.setUpImage(ctx, req.Accept, func(accept bool, progress func(client.Progress)) (*client.Image, error) {
			req.Accept = accept
			return c.BuildImage(ctx, req, progress)
		})
	})(cmd, nil)
}

// setUpImage shows the daemon's notice even if it has been accepted unseen.
func (a *app) setUpImage(ctx context.Context, accepted bool, call imageCall) error {
	m := meter{app: a}
	progress := func(p client.Progress) {
		if p.Guide == nil {
			m.report(p)
			return
		}
		m.clear()
		a.showGuide(p)
	}
	img, err := call(false, progress)
	if notice, ok := errors.AsType[*client.Error](err); ok && notice.Code == client.CodeConsentNeeded {
		if err = a.consent(ctx, notice.Detail, accepted); err == nil {
			img, err = call(true, progress)
		}
	}
	if m.clear(); err != nil {
		return err
	}
	if img.OSVersion == "" {
		return a.result(img, "The image %s (%s) is ready. Start it with `belljar up --image %[1]s`.", img.Name, shortDigest(img.Digest))
	}
	return a.result(img, "The image %s (macOS %s, %s) is ready. Start it with `belljar up --image %[1]s`.", img.Name, img.OSVersion, shortDigest(img.Digest))
}

func (a *app) consent(ctx context.Context, notice string, accepted bool) error {
	if !a.json {
		_, _ = fmt.Fprintf(a.stderr, "%s\n\n", plainLines(notice))
		notice = "Set-up needs your consent, and there is no terminal to ask in."
	}
	if accepted {
		return nil
	}
	if a.json || !isTerminal(a.stdin) {
		return fault.New(fault.ConsentNeeded, "%s", notice).WithHint("If you accept, run the command again with --accept.")
	}
	_, _ = fmt.Fprint(a.stderr, "Accept and go ahead? [y/N] ")
	answer, _ := bufio.NewReader(interruptible(ctx, a.stdin)).ReadString('\n')
	if slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
		return nil
	}
	return fault.New(fault.Cancelled, "Nothing was set up.")
}

// showGuide speaks up with --json too, as the work waits for a person.
func (a *app) showGuide(p client.Progress) {
	if a.json {
		_ = json.NewEncoder(a.stderr).Encode(p)
		return
	}
	a.note("%s:", p.Step)
	for i, step := range p.Guide.Steps {
		a.note("  %d. %s", i+1, step)
	}
	a.note("  Name: %s   Password: %s", p.Guide.Username, p.Guide.Password)
}
