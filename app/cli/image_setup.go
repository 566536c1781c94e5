package cli

import (
	"bufio"
	"cmp"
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
	"belljar/app/image"
	"belljar/app/pull"
	"belljar/app/registry"
	"belljar/app/remotes"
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
			asked, _ := pull.Spell(cmp.Or(req.Name, req.Reference)) // The daemon says what is wrong with it.
			return a.setUpImage(ctx, req.Accept, func(accept bool, progress func(client.Progress)) (*client.Image, error) {
				req.Accept = accept
				img, err := c.PullImage(ctx, req, progress)
				if err == nil && slices.Contains(img.Tags, asked) { // It may have been stored under another name first.
					img.Name = asked
				}
				return img, err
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

// pullPrivate is for images whose credentials a request cannot carry. It pulls those
// that the store lacks and that this process's variables give credentials for.
func (a *app) pullPrivate(ctx context.Context, c *client.Client, names ...string) error {
	m := meter{app: a}
	defer m.clear()
	for _, name := range names {
		credentials := environmentCredentials(name)
		if credentials == nil {
			continue
		}
		list, err := c.Images(ctx)
		if err != nil {
			return err
		}
		name, _ = pull.Spell(name) // It has been parsed.
		stored := func(i client.Image) bool {
			return i.Damaged == "" && (i.Source == name || slices.Contains(i.Tags, name))
		}
		if !slices.ContainsFunc(list.Images, stored) {
			if _, err := c.PullImage(ctx, client.PullRequest{Reference: name, Credentials: credentials}, m.report); err != nil {
				return err
			}
		}
	}
	return nil
}

// pullSidecars leaves out those of another machine, which has a store of its own.
func (a *app) pullSidecars(ctx context.Context, c *client.Client, request client.CreateRequest) error {
	if len(request.Sidecars) == 0 {
		return nil
	}
	config, err := loadConfig()
	if err != nil || client.IsRemote(remotes.PlaceOf(request, config)) {
		return err
	}
	var names []string
	for _, sidecar := range request.Sidecars {
		names = append(names, sidecar.Image)
	}
	return a.pullPrivate(ctx, c, names...)
}

// environmentCredentials are those that this process's variables give for an image, or nil.
func environmentCredentials(name string) *client.Credentials {
	ref, err := registry.Parse(name)
	if err != nil || !image.IsReference(name) || image.IsDigest(image.CleanName(name)) {
		return nil
	}
	return registry.FromEnvironment(ref)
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
