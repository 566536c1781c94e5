package cli

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
)

type allowOptions struct {
	list, wait                   bool
	once, always, no, subdomains bool
	folder, saveTo               string
	readOnly                     bool
}

var approvalID = regexp.MustCompile(`(?i)^\s*(direct:[\w-]+:)?ap_[a-z0-9]+\s*$`)

func (a *app) allowCommand() *cobra.Command {
	var o allowOptions
	cmd := &cobra.Command{
		Use:   "allow [ID | [NAME] HOST]",
		Short: "Answer what sandboxes ask for, or allow a host",
		Long: "With no argument, wait in a terminal and ask about each request until Ctrl-C; meanwhile, connections\n" +
			"to new hosts wait for the answer. With an ID, answer that request. With a host or another rule, allow it.\n" +
			"An answer lasts for the sandbox, unless it is --once or --always.",
		Example:           "  belljar allow\n  belljar allow --list\n  belljar allow ap_7kq2mzx4bd3f --subdomains --always\n  belljar allow work pypi.example",
		Args:              cobra.MatchAll(cobra.MaximumNArgs(2), func(_ *cobra.Command, args []string) error { return o.check(args) }),
		ValidArgsFunction: firstOnly(fromDaemon(approvalIDs)),
		RunE:              withDaemon(func(ctx context.Context, c *client.Client, args []string) error { return a.allow(ctx, c, o, args) }),
	}
	f := cmd.Flags()
	f.BoolVar(&o.list, "list", false, "list the pending requests; the default outside a terminal")
	f.BoolVar(&o.wait, "wait", false, "wait and ask even outside a terminal; with --json, print each request as it comes")
	f.BoolVar(&o.once, "once", false, "only the connections that wait, or else the next one")
	f.BoolVar(&o.always, "always", false, "also change the sandbox's profile")
	f.BoolVar(&o.no, "no", false, "refuse instead")
	f.BoolVar(&o.subdomains, "subdomains", false, "cover the host's whole site")
	f.Var(valueFlag("PATH", &o.folder, folderPath), "folder", "the folder to share, when one is asked for")
	f.Var(valueFlag("FOLDER", &o.saveTo, folderPath), "save-to", "where to save the files, when some are offered")
	f.BoolVar(&o.readOnly, "read-only", false, "let no changes to that folder come back")
	cmd.MarkFlagsMutuallyExclusive("list", "wait")
	cmd.MarkFlagsMutuallyExclusive("once", "always")
	cobra.CheckErr(cmd.MarkFlagDirname("folder"))
	cobra.CheckErr(cmd.MarkFlagDirname("save-to"))
	return cmd
}

func (o *allowOptions) check(args []string) error {
	switch {
	case len(args) == 0 && *o != (allowOptions{list: o.list, wait: o.wait}):
		return usagef("Say what the answer is for: a request's ID, or a host.")
	case len(args) > 0 && (o.list || o.wait):
		return usagef("--list and --wait take no argument.")
	case len(args) == 2:
		return checkName(args[0])
	}
	return nil
}

func (o allowOptions) answer() client.Answer {
	answer := client.Answer{Allow: !o.no, Subdomains: o.subdomains, SaveTo: o.saveTo}
	switch {
	case o.once:
		answer.Scope = client.ScopeOnce
	case o.always:
		answer.Scope = client.ScopeAlways
	}
	if o.folder != "" {
		answer.Folder = &client.Folder{Path: o.folder, ReadOnly: o.readOnly}
	}
	return answer
}

func (a *app) allow(ctx context.Context, c *client.Client, o allowOptions, args []string) error {
	switch {
	case len(args) == 0 && (o.wait || !o.list && !a.json && isTerminal(a.stdin) && isTerminal(a.stdout)):
		return a.answerAsTheyCome(ctx, c)
	case len(args) == 0:
		return a.listApprovals(ctx, c)
	case len(args) == 1 && approvalID.MatchString(args[0]):
		return a.answer(ctx, c, args[0], o.answer())
	}
	ref, host := "", args[len(args)-1]
	if len(args) == 2 {
		ref = args[0]
	} else if _, err := c.Get(ctx, host); err == nil {
		return usagef("%s is a sandbox. Name the host after it.", host)
	}
	t, err := choose(ctx, c, ref)
	if err != nil {
		return err
	}
	if o.once || o.no || o.subdomains || o.folder != "" || o.saveTo != "" {
		return a.answerForHost(ctx, t, host, o.answer())
	}
	return a.allowRule(ctx, t, host, o.always)
}

func (a *app) answer(ctx context.Context, c *client.Client, id string, answer client.Answer) error {
	answered, err := c.Answer(ctx, id, answer)
	if err != nil {
		return err
	}
	if err := a.result(answered, "%s: %s", answered.SandboxName, answered.Outcome); err != nil {
		return err
	}
	if n := len(answered.Settled); n > 0 {
		a.note("That also answered %d more.", n)
	}
	if !answer.Allow || answered.Kind == client.ApprovalHost || answered.Kind == client.ApprovalSafety || answered.Kind == client.ApprovalImage {
		return nil
	}
	if answered.Kind == client.ApprovalFiles {
		a.note("They are in %s. A name that was taken has a number added.", answer.SaveTo)
		return nil
	}
	if answered.Kind == client.ApprovalTakeover {
		a.note("Drive it, and hand it back, with `belljar view %s`.", answered.SandboxName)
	} else if s, err := c.Get(ctx, answered.Sandbox); err == nil {
		a.warn(s.Warnings)
	}
	return nil
}

// answerForHost asks in the sandbox's stead, which finds its request if it has one.
func (a *app) answerForHost(ctx context.Context, t target, host string, answer client.Answer) error {
	approval, err := t.RequestApproval(ctx, t.ref, client.ApprovalRequest{Kind: client.ApprovalHost, Subject: host})
	if err != nil {
		return err
	}
	if approval.Status != client.ApprovalPending {
		return fault.New(fault.Conflict, "%s is not an open question. %s", approval.Subject, approval.Outcome).
			WithHint("`belljar network %s` changes the rules, with --allow, --deny and --remove.", approval.SandboxName)
	}
	return a.answer(ctx, t.Client, approval.ID, answer)
}

func (a *app) allowRule(ctx context.Context, t target, text string, always bool) error {
	rule, err := rules.Parse(text)
	if err != nil {
		return err
	}
	change := client.NetworkChange{Network: client.Network{Allow: []string{text}}}
	s, err := t.ChangeNetwork(ctx, t.ref, change)
	if err != nil {
		return err
	}
	if set, err := rules.Compile(s.Network); err == nil && !rule.Wildcard {
		if d := set.Decide(rule.Host, cmp.Or(rule.Port, 443)); d.ByDenyRule {
			return fault.New(fault.Conflict, "The rule is added, but %s is still out of reach, because %s.", rule, d.Reason).
				WithHint("Deny rules win. `belljar network %s --remove RULE` takes one out.", s.Title())
		}
	}
	said := ""
	if always && client.IsRemote(s.Location) {
		said = " Its profile is that machine's, and was not changed."
	} else if always {
		if _, err := changeProfile(ctx, t.Client, s.Profile, change); err != nil {
			a.note("%s may now reach %s, but its profile is unchanged.", s.Title(), rule)
			return err
		}
		said = " The profile " + s.Profile + " was changed, so its later sandboxes may too."
	}
	return a.result(s, "%s may now reach %s.%s", s.Title(), rule, said)
}

func (a *app) listApprovals(ctx context.Context, c *client.Client) error {
	list, err := c.Approvals(ctx)
	if err != nil {
		return err
	}
	if len(list.Approvals) == 0 {
		a.note("Nothing waits for an answer.")
		return a.table(list, nil)
	}
	rows := [][]string{{"ID", "SANDBOX", "KIND", "SUBJECT", "ASKED", "THE AGENT SAYS"}}
	for _, p := range list.Approvals {
		rows = append(rows, []string{p.ID, p.SandboxName, p.Kind, p.Subject, localTime(p.CreatedAt), p.Reason})
		for _, file := range p.Files {
			rows = append(rows, []string{"", "", "", "  " + describeOffered(file), "", ""})
		}
	}
	return a.table(list, rows)
}

func approvalIDs(ctx context.Context, c *client.Client) ([]string, error) {
	list, err := c.Approvals(ctx)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, p := range list.Approvals {
		ids = append(ids, cobra.CompletionWithDesc(p.ID, plain(strings.Join([]string{p.SandboxName, p.Kind, p.Subject}, " "))))
	}
	return ids, nil
}
