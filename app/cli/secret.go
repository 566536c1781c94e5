package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/secrets"
)

func (a *app) secretCommand() *cobra.Command {
	return parent("secret", "Store the secrets that sandboxes use but never see",
		a.storeSecretCommand("set", "Store a secret, whose value is typed at a prompt or piped in", true),
		a.storeSecretCommand("edit", "Change a secret's hosts or variable, keeping its value", false),
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the secrets, without their values", Args: cobra.NoArgs, RunE: withDaemon(a.listSecrets)},
		&cobra.Command{
			Use: "rm SECRET", Short: "Delete a secret, and revoke it from every sandbox",
			Args: cobra.ExactArgs(1), ValidArgsFunction: firstOnly(fromDaemon(secretNames)),
			RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
				if err := c.DeleteSecret(ctx, args[0]); err != nil {
					return err
				}
				return a.result(map[string]string{"deleted": args[0]}, "Deleted the secret %s.", args[0])
			}),
		},
		onSandbox(&cobra.Command{Use: "grant [NAME] SECRET", Short: "Give a sandbox a placeholder for a secret"}, 1, a.grantSecret),
		onSandbox(&cobra.Command{Use: "revoke [NAME] SECRET", Short: "Make a sandbox's placeholder worthless"}, 1, a.revokeSecret))
}

func (a *app) storeSecretCommand(verb, short string, withValue bool) *cobra.Command {
	var req client.SecretRequest
	cmd := &cobra.Command{
		Use: verb + " SECRET", Short: short,
		Example: "  belljar secret " + verb + " github --host api.github.com --env GITHUB_TOKEN",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.Contains(args[0], "=") {
				return usagef("Give only the secret's name. Its value is never an argument, which other programs and the shell's history could read.")
			}
			return nil
		},
		ValidArgsFunction: firstOnly(fromDaemon(secretNames)),
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			return a.storeSecret(ctx, c, strings.ToLower(strings.TrimSpace(args[0])), req, withValue)
		}),
	}
	cmd.Flags().StringSliceVar(&req.Hosts, "host", nil, "a `HOST` that the value may go to; may be repeated")
	cmd.Flags().StringVar(&req.Env, "env", "", "the `VARIABLE` that holds the placeholder; at first, the name in capitals")
	return cmd
}

func (a *app) storeSecret(ctx context.Context, c *client.Client, name string, req client.SecretRequest, withValue bool) error {
	names, err := secretNames(ctx, c)
	switch exists := slices.Contains(names, name); {
	case err != nil:
		return err
	case !exists && !withValue:
		return secrets.NotFound(name)
	case !exists && req.Hosts == nil:
		return usagef("A new secret needs --host, to say where its value may go.")
	case withValue:
		if req.Value, err = a.readSecret(ctx, c, name); err != nil {
			return err
		}
		if req.Value == "" {
			return fault.New(fault.Invalid, "The secret's value is empty.").WithHint("Type it at the prompt, or pipe it in.")
		}
	}
	secret, err := c.SetSecret(ctx, name, req)
	if err != nil {
		return err
	}
	if withValue && secret.Store == client.StoreFile {
		a.note("Note: the value is in a file that only you can read, not in a keychain; `belljar doctor` says why.")
	}
	return a.result(secret, "Stored %s for %s. A sandbox that is granted it finds a placeholder in %s.", secret.Name, strings.Join(secret.Hosts, ", "), secret.Env)
}

// readSecret reads at a prompt that shows nothing, or else all of standard input.
func (a *app) readSecret(ctx context.Context, c *client.Client, name string) (string, error) {
	fd, ok := terminal(a.stdin)
	if !ok {
		return readText(ctx, c, a.stdin)
	}
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer term.Restore(fd, before) //nolint:errcheck // The terminal is gone if it fails.
	prompt := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{interruptible(ctx, a.stdin), a.stderr}, "")
	value, err := prompt.ReadPassword(fmt.Sprintf("Value of %s (not shown): ", plain(name)))
	if err != nil {
		return "", fault.New(fault.Cancelled, "Nothing was stored.")
	}
	return value, nil
}

func (a *app) listSecrets(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.Secrets(ctx)
	if err != nil {
		return err
	}
	if len(list.Secrets) == 0 {
		a.note("There is no secret. `belljar secret set` stores one.")
		return a.table(list, nil)
	}
	rows := [][]string{{"NAME", "VARIABLE", "HOSTS", "KEPT IN", "CHANGED"}}
	for _, s := range list.Secrets {
		rows = append(rows, []string{s.Name, s.Env, strings.Join(s.Hosts, ", "), s.Store, localTime(s.UpdatedAt)})
	}
	return a.table(list, rows)
}

func (a *app) grantSecret(ctx context.Context, t target, args []string) error {
	s, err := t.GrantSecret(ctx, t.ref, args[0])
	if err != nil {
		return err
	}
	a.warn(s.Warnings)
	return a.result(s, "Programs that start in %s from now on have a placeholder for %s. This allows no host by itself.", s.Name, args[0])
}

func (a *app) revokeSecret(ctx context.Context, t target, args []string) error {
	s, err := t.RevokeSecret(ctx, t.ref, args[0])
	if err != nil {
		return err
	}
	return a.result(s, "Revoked %s from %s.", args[0], s.Name)
}

func secretNames(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range list.Secrets {
		names = append(names, s.Name)
	}
	return names, nil
}

func secretStoreRows(store *client.SecretStore) [][]string {
	if store == nil {
		return nil
	}
	rows := [][]string{{"secrets", store.Detail}}
	if store.Hint != "" {
		rows = append(rows, []string{"", "Hint: " + store.Hint})
	}
	return rows
}
