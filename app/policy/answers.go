package policy

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/approvals"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/profiles"
	"belljar/app/rules"
	"belljar/app/sandbox"
)

var (
	lasting  = []string{client.ScopeSandbox, client.ScopeAlways}
	anyScope = []string{client.ScopeOnce, client.ScopeSandbox, client.ScopeAlways}
	saidNo   = approvals.Standing{Status: client.ApprovalDenied, Outcome: "The owner has said no to this for the sandbox."}
)

// Standing is what the sandbox's grants say about a question now.
func (g *Guard) Standing(q approvals.Question) approvals.Standing {
	now := g.state.Load()
	switch {
	case q.Kind == client.ApprovalHost:
		return now.hostStanding(q)
	case q.Kind == client.ApprovalSecret && slices.Contains(now.Secrets, q.Subject):
		return approvals.Standing{Status: client.ApprovalAllowed, Outcome: now.whereIs(q.Subject)}
	case q.Kind == client.ApprovalTakeover && g.View().TakenOver:
		return approvals.Standing{Status: client.ApprovalAllowed, Outcome: takenOver}
	case slices.Contains(now.Refused[q.Kind], q.Subject):
		return saidNo
	case q.Kind == client.ApprovalTakeover, q.Kind == client.ApprovalFiles, q.Kind == client.ApprovalSafety:
		return approvals.Standing{Status: client.ApprovalPending, Scopes: []string{client.ScopeOnce}}
	}
	return approvals.Standing{Status: client.ApprovalPending, Scopes: lasting}
}

const takenOver = "The owner has taken over, until the sandbox's taken_over is false again."

func (s *state) whereIs(secret string) string {
	return fmt.Sprintf("Programs that start from now on find a placeholder for the secret %s in %s.", secret, s.Placeholders[secret].Env)
}

func (s *state) hostStanding(q approvals.Question) approvals.Standing {
	switch d := s.network.Decide(q.Host, q.Port); {
	case d.Verdict == rules.Allow:
		return approvals.Standing{Status: client.ApprovalAllowed, Outcome: "It is allowed, because " + d.Reason + "."}
	case d.ByDenyRule:
		return approvals.Standing{Status: client.ApprovalDenied, Outcome: "It is denied, because " + d.Reason + "."}
	case s.refused.Covers(q.Host, q.Port):
		return saidNo
	case d.Verdict == rules.Ask:
		return approvals.Standing{Status: client.ApprovalPending, Scopes: anyScope}
	}
	// The gate does not ask about this host, so only a rule can let it through.
	return approvals.Standing{Status: client.ApprovalPending, Scopes: lasting}
}

// Apply makes the owner's answer so, and says what changed.
func (g *Guard) Apply(ctx context.Context, q approvals.Question, answer client.Answer) (outcome string, err error) {
	if q.Kind == client.ApprovalSafety {
		return map[bool]string{true: "The action may go ahead.", false: "The action will not be run."}[answer.Allow], nil
	}
	always := answer.Scope == client.ScopeAlways && (answer.Allow || q.Kind == client.ApprovalHost)
	if always {
		if err := g.checkProfile(); err != nil {
			return "", err
		}
	}
	var more client.Profile
	if answer.Allow {
		outcome, more, err = g.allow(ctx, q, answer)
	} else {
		outcome, more, err = g.refuse(q, answer)
	}
	if err != nil || !always {
		return outcome, err
	}
	return outcome + " " + g.extendProfile(more), nil
}

// allow also returns what the profile would need to do the same.
func (g *Guard) allow(ctx context.Context, q approvals.Question, answer client.Answer) (outcome string, more client.Profile, err error) {
	switch q.Kind {
	case client.ApprovalTakeover:
		return takenOver, more, g.keeper.TakeOver(ctx, g.Sandbox)
	case client.ApprovalFiles:
		return "The files are saved.", more, g.keeper.SaveFiles(ctx, g.Sandbox, q.Files(), answer.SaveTo)
	case client.ApprovalSecret:
		err = g.GrantSecret(ctx, q.Subject)
		return g.state.Load().whereIs(q.Subject), client.Profile{Secrets: []string{q.Subject}}, err
	case client.ApprovalFolder:
		folder, err := g.keeper.ShareFolder(ctx, g.Sandbox, *answer.Folder)
		return fmt.Sprintf("The folder is shared as ~/Shared/%s.", filepath.Base(folder.Path)), client.Profile{Folders: []client.Folder{folder}}, err
	}
	added := q.Rules(answer.Subdomains)
	if answer.Scope == client.ScopeOnce {
		return "Allowed " + strings.Join(added, " and ") + " this once.", more, nil
	}
	err = g.store(func(grants *sandbox.Grants) error {
		grants.Network.Allow = append(grants.Network.Allow, added...)
		return nil
	})
	return "The sandbox may now reach " + strings.Join(added, " and ") + ".", client.Profile{Network: client.Network{Allow: added}}, err
}

// refuse adds no deny rule to the sandbox, as that would also take away what its
// other rules allow, and stand in the way of a later yes.
func (g *Guard) refuse(q approvals.Question, answer client.Answer) (outcome string, more client.Profile, err error) {
	subjects, what := []string{q.Subject}, "this"
	if q.Kind == client.ApprovalHost {
		subjects = q.Rules(answer.Subdomains)
		what, more.Network.Deny = strings.Join(subjects, " and "), slices.Clone(subjects)
	}
	if answer.Scope == client.ScopeOnce {
		return "Refused " + what + " for now.", more, nil
	}
	return "The sandbox will not ask for " + what + " again.", more, g.store(func(grants *sandbox.Grants) error {
		if grants.Refused == nil {
			grants.Refused = map[string][]string{}
		}
		grants.Refused[q.Kind] = append(grants.Refused[q.Kind], subjects...)
		return nil
	})
}

// checkProfile refuses the scope always before any of it is done.
func (g *Guard) checkProfile() error {
	config, err := g.keeper.Settings.Current()
	if err != nil {
		return err
	}
	name := g.Grants().Profile
	if _, ok := config.Profile(name); !ok {
		return fault.New(fault.Conflict, "The sandbox's profile %q no longer exists.", name).WithHint("Answer for the sandbox alone.")
	}
	return nil
}

// extendProfile says how it went, as the sandbox has its answer either way.
func (g *Guard) extendProfile(more client.Profile) string {
	name := g.Grants().Profile
	if err := profiles.Extend(g.keeper.Settings, name, more); err != nil {
		g.keeper.Log.Warn("cannot change a profile", "profile", name, "error", err)
		return fmt.Sprintf("But the profile %s is unchanged. %s", name, fault.From(err).Detail)
	}
	said := fmt.Sprintf("The profile %s was changed, so the same holds for its later sandboxes", name)
	if p, _ := g.keeper.Settings.Latest().Profile(name); p.Agents {
		return said + ", which any agent can make."
	}
	return said + "."
}
