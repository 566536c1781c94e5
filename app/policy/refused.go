package policy

import (
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/sandbox"
	"belljar/app/tokens"
)

// AskAgain takes back the owner's no to a host, or for "" every no. It allows nothing.
func (g *Guard) AskAgain(host string) error {
	what := "every request"
	edit := func(grants *sandbox.Grants) error {
		grants.Refused = nil
		return nil
	}
	if host != "" {
		named, err := rules.Parse(host)
		if err != nil {
			return fault.New(fault.Invalid, "%.120q is not a host.", host).WithHint("Name it as the sandbox's refused list does.").WithCause(err)
		}
		what, edit = named.String(), func(grants *sandbox.Grants) error { return dropRefusal(grants, named) }
	}
	if err := g.store(edit); err != nil {
		return err
	}
	g.Note(client.TimelineEvent{Kind: client.KindApproval, Actor: tokens.OwnerID, Summary: "Took back the no to " + what})
	return nil
}

// dropRefusal takes a host without a port to mean it on any port.
func dropRefusal(grants *sandbox.Grants, named rules.Rule) error {
	before := grants.Refused[client.ApprovalHost]
	after := slices.DeleteFunc(slices.Clone(before), func(text string) bool {
		refused, err := rules.Parse(text)
		if named.Port == 0 {
			refused.Port = 0
		}
		return err == nil && refused.String() == named.String()
	})
	if len(after) == len(before) {
		return fault.New(fault.Invalid, "You have not said no to %s for this sandbox.", named).WithHint("Name it as the sandbox's refused list does.")
	}
	grants.Refused[client.ApprovalHost] = after
	return nil
}
