package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func vendorNames() (names []string) {
	for _, vendor := range client.Vendors {
		names = append(names, string(vendor))
	}
	return names
}

func (a *app) modelKeyCommand() *cobra.Command {
	return parent("model-key", "Store your own keys for the built-in agent",
		onVendor("set", "Store a vendor's key, which is typed at a prompt or piped in", a.setModelKey),
		&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List the vendors, and which have a key", Args: cobra.NoArgs, RunE: withDaemon(a.listModelKeys)},
		onVendor("rm", "Remove a vendor's key, and stop the tasks that use it", func(ctx context.Context, c *client.Client, vendor client.Vendor) error {
			if err := c.DeleteModelKey(ctx, vendor); err != nil {
				return err
			}
			return a.result(map[string]client.Vendor{"deleted": vendor}, "Removed the key for %s.", vendor)
		}))
}

func onVendor(verb, short string, run func(context.Context, *client.Client, client.Vendor) error) *cobra.Command {
	var vendor client.Vendor
	return &cobra.Command{
		Use: verb + " VENDOR", Short: short, ValidArgs: vendorNames(),
		Args: func(_ *cobra.Command, args []string) error {
			if vendor = client.Vendor(strings.ToLower(strings.TrimSpace(strings.Join(args, " ")))); !slices.Contains(client.Vendors, vendor) {
				return usagef("Give only the vendor: anthropic, openai or gemini. A key is never an argument, which other programs and the shell's history could read.")
			}
			return nil
		},
		RunE: withDaemon(func(ctx context.Context, c *client.Client, _ []string) error { return run(ctx, c, vendor) }),
	}
}

func (a *app) setModelKey(ctx context.Context, c *client.Client, vendor client.Vendor) error {
	value, err := a.readSecret(ctx, c, "the key for "+string(vendor))
	if err != nil {
		return err
	}
	key, err := c.SetModelKey(ctx, vendor, value)
	if err != nil {
		return err
	}
	if key.Store == client.StoreFile {
		a.note("Note: the key is in a file that only you can read, not in a keychain; `belljar doctor` says why.")
	}
	return a.result(key, "Stored the key for %s. `belljar task` sends it, and the sandbox's screen, to %s.", vendor, key.BaseURL)
}

func (a *app) listModelKeys(ctx context.Context, c *client.Client, _ []string) error {
	list, err := c.ModelKeys(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"VENDOR", "KEY", "DEFAULT", "MODEL", "BASE URL"}}
	for _, key := range list.Keys {
		where := "none"
		if key.Stored {
			where = "in the " + key.Store
		}
		rows = append(rows, []string{string(key.Vendor), where, yesNo(key.Default), key.Model, key.BaseURL})
	}
	return a.table(list, rows)
}
