package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"belljar/app/client"
)

func (a *app) eventsCommand() *cobra.Command {
	var after string
	cmd := &cobra.Command{
		Use:               "events [NAME]",
		Short:             "Follow what happens to all sandboxes, or to one, until Ctrl-C",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFirstSandbox,
		RunE: withDaemon(func(ctx context.Context, c *client.Client, args []string) error {
			events, err := c.EventsAfter(ctx, after)
			if err != nil {
				return err
			}
			defer events.Close()
			for err == nil {
				var event client.Event
				if event, err = events.Next(); err == nil && (len(args) == 0 || concerns(event, args[0])) {
					err = a.result(event, "%s", eventLine(event))
				}
			}
			if ctx.Err() != nil {
				return nil // Ctrl-C is how it is meant to end.
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&after, "after", "", "begin after the event with this `ID`")
	return cmd
}

// concerns matches by name, so a sandbox can be followed before it is made.
func concerns(event client.Event, ref string) bool {
	s := event.Sandbox
	if p := event.Approval; p != nil {
		s = &client.Sandbox{ID: p.Sandbox, Name: p.SandboxName}
	}
	return s == nil || s.ID == ref || strings.EqualFold(s.Name, ref) || strings.EqualFold(s.Title(), strings.TrimPrefix(ref, "local:"))
}

func eventLine(event client.Event) string {
	words := []string{localTime(event.Time)}
	switch s := event.Sandbox; {
	case event.Approval != nil:
		p := event.Approval
		words = append(words, p.SandboxName, p.ID, p.Kind, p.Subject, p.Status)
	case s == nil:
		words = append(words, event.Type)
	case event.Type == client.EventPhase || event.Type == client.EventProgress:
		words = append(words, s.Title(), state(s), remark(s))
	case event.Alert != nil:
		words = append(words, s.Title(), event.Type, event.Alert.Summary)
	default:
		words = append(words, s.Title(), event.Type)
	}
	return strings.TrimSpace(strings.Join(words, "  "))
}
