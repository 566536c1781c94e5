package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

const completionTimeout = 2 * time.Second

// fromDaemon completes with what a running daemon lists. It never starts one.
func fromDaemon(list func(context.Context, *client.Client) ([]string, error)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		c, err := client.Connect(ctx, client.Options{})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer c.Close()
		names, _ := list(ctx, c) // A prompt is no place for an error.
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) })
		return startingWith(names, typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith(words []string, typed string) []cobra.Completion {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return !strings.HasPrefix(strings.ToLower(word), strings.ToLower(typed))
	})
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

var (
	completeSandboxes    = fromDaemon(sandboxNames)
	completeFirstSandbox = firstOnly(completeSandboxes)
)

func sandboxNames(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.List(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, s := range list.Sandboxes {
		names = append(names, s.Title())
	}
	return names, nil
}

// completeCopy offers "NAME:" for what begins a sandbox's name, and otherwise files.
func completeCopy(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	names, _ := completeSandboxes(cmd, nil, typed)
	if typed == "" || len(names) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for i := range names {
		names[i] += ":"
	}
	return names, cobra.ShellCompDirectiveNoSpace
}

// offer completes a flag with fixed values.
func offer(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
