package policy

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/gate"
	"belljar/app/sandbox"
	"belljar/app/secrets"
	"belljar/app/tokens"
)

// admit gives a new sandbox its placeholders.
func (k *Keeper) admit(ctx context.Context, grants *sandbox.Grants) error {
	for _, name := range slices.Clone(grants.Secrets) {
		secret, err := k.Secrets.Load(ctx, name)
		if fault.Is(err, fault.NotFound) {
			return fault.New(fault.Invalid, "%s", fault.From(err).Detail).WithHint("%s", fault.From(err).Hint)
		}
		if err != nil {
			return err
		}
		if err := grant(grants, secret); err != nil {
			return err
		}
	}
	return nil
}

// grant leaves a placeholder that the sandbox already has as it is.
func grant(grants *sandbox.Grants, secret *secrets.Secret) error {
	if err := checkVariable(grants.Placeholders, secret.Name, secret.Env); err != nil {
		return err
	}
	p := grants.Placeholders[secret.Name]
	if p.Secret != secret.ID {
		p = sandbox.Placeholder{Secret: secret.ID, Text: "belljar_placeholder_" + strings.ToLower(rand.Text())}
	}
	p.Env = secret.Env
	if grants.Placeholders == nil {
		grants.Placeholders = map[string]sandbox.Placeholder{}
	}
	grants.Placeholders[secret.Name] = p
	grants.Secrets = slices.Sorted(maps.Keys(grants.Placeholders))
	return nil
}

func checkVariable(placeholders map[string]sandbox.Placeholder, name, env string) error {
	for other, p := range placeholders {
		if other != name && p.Env == env {
			return fault.New(fault.Conflict, "The secrets %s and %s cannot both be %s in one sandbox.", other, name, env).
				WithHint("Give one another variable with `belljar secret edit %s --env VARIABLE`.", name)
		}
	}
	return nil
}

func revoke(grants *sandbox.Grants, name string) {
	delete(grants.Placeholders, name)
	grants.Secrets = without(grants.Secrets, name)
}

// GrantSecret gives the sandbox a placeholder, for the programs that start from now on.
func (g *Guard) GrantSecret(ctx context.Context, name string) error {
	secret, err := g.keeper.Secrets.Load(ctx, name)
	if err != nil {
		return err
	}
	if err := g.change(ctx, func(grants *sandbox.Grants) error { return grant(grants, secret) }); err != nil {
		return err
	}
	g.noteSecret("Granted", secret.Name)
	g.followSecrets(ctx) // It may have been deleted meanwhile.
	g.keeper.Approvals.Review(g)
	return nil
}

// RevokeSecret makes the sandbox's placeholder worthless for good.
func (g *Guard) RevokeSecret(ctx context.Context, name string) error {
	name = strings.ToLower(strings.TrimSpace(name))
	err := g.change(ctx, func(grants *sandbox.Grants) error {
		if !slices.Contains(grants.Secrets, name) {
			return fault.New(fault.NotFound, "The sandbox has no secret named %.80q.", name).WithHint("`belljar show` lists those that it has.")
		}
		revoke(grants, name)
		return nil
	})
	if err == nil {
		g.noteSecret("Revoked", name)
	}
	return err
}

func (g *Guard) noteSecret(verb, name string) {
	g.Note(client.TimelineEvent{Kind: client.KindSecret, Actor: tokens.OwnerID, Summary: verb + " the secret " + name, Secret: name})
}

// SetSecret stores or changes a secret, for running sandboxes too.
func (k *Keeper) SetSecret(ctx context.Context, name string, req client.SecretRequest) (client.Secret, error) {
	if err := k.checkNewVariable(name, strings.TrimSpace(req.Env)); err != nil {
		return client.Secret{}, err
	}
	secret, err := k.Secrets.Set(ctx, name, req)
	if err != nil {
		return client.Secret{}, err
	}
	k.Log.Info("secret stored", "name", secret.Name, "store", secret.Store)
	k.each(func(g *Guard) { g.followSecrets(ctx) })
	return secret.Secret, nil
}

// checkNewVariable keeps one placeholder from hiding another in some sandbox.
func (k *Keeper) checkNewVariable(name, env string) error {
	secret := k.Secrets.Find(name)
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, g := range k.guards {
		if now := g.state.Load(); secret != nil && slices.Contains(now.Secrets, secret.Name) {
			if err := checkVariable(now.Placeholders, secret.Name, env); err != nil {
				return err
			}
		}
	}
	return nil
}

// DeleteSecret forgets a secret, and revokes it from every sandbox.
func (k *Keeper) DeleteSecret(ctx context.Context, name string) error {
	if err := k.Secrets.Delete(name); err != nil {
		return err
	}
	k.Log.Info("secret deleted", "name", name)
	k.each(func(g *Guard) { g.followSecrets(ctx) })
	k.Secrets.Sweep(context.WithoutCancel(ctx))
	return nil
}

// current is the secret that a placeholder was made for, or nil.
func (g *Guard) current(name string, p sandbox.Placeholder) *secrets.Secret {
	if secret := g.keeper.Secrets.Find(name); secret != nil && secret.ID == p.Secret {
		return secret
	}
	return nil
}

// followSecrets brings the gate and the grants in line with the store. The gate
// goes by the store itself, so a failure to save leaves nothing granted.
func (g *Guard) followSecrets(ctx context.Context) {
	if b := g.boot.Load(); b != nil {
		b.gate.Recheck()
	}
	for name, p := range g.state.Load().Placeholders {
		secret := g.current(name, p)
		if secret != nil && secret.Env == p.Env {
			continue
		}
		err := g.change(ctx, func(grants *sandbox.Grants) error {
			switch {
			case grants.Placeholders[name] != p: // Another change came first.
			case secret == nil:
				revoke(grants, name)
			default:
				return grant(grants, secret)
			}
			return nil
		})
		if err == nil && secret == nil {
			g.noteSecret("Deleted", name)
		} else if err != nil && g.Context().Err() == nil {
			g.keeper.Log.Warn("cannot update a sandbox's secret", "sandbox", g.ID(), "secret", name, "error", err)
		}
	}
}

// loadSecrets is done at boot, so that no request waits for the keychain.
func (g *Guard) loadSecrets(ctx context.Context) error {
	for _, name := range g.state.Load().Secrets {
		if _, err := g.keeper.Secrets.Load(ctx, name); err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
	}
	return nil
}

// secretsInForce is what the gate may swap at this moment.
func (g *Guard) secretsInForce() []gate.Secret {
	var list []gate.Secret
	now := g.state.Load()
	for _, name := range now.Secrets {
		p := now.Placeholders[name]
		if secret := g.current(name, p); secret != nil {
			if value, ok := secret.Value(); ok {
				list = append(list, gate.Secret{Name: name, Placeholder: p.Text, Value: value, Hosts: secret.Destinations})
			}
		}
	}
	return list
}
