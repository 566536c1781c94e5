package connect

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
)

func (c mcpClient) tokenFile(h home.Home) string { return filepath.Join(h.Clients(), c.name+".token") }

// Token returns the token that Add made for a client.
func Token(h home.Home, name string) (string, error) {
	c, err := find(name)
	if err != nil {
		return "", err
	}
	secret, err := home.ReadText(c.tokenFile(h))
	if err != nil || strings.TrimSpace(secret) == "" {
		return "", fault.New(fault.Unauthorized, "%s is not connected to Belljar.", c.title).
			WithHint("The user can connect it with `belljar connect %s`.", c.name).WithCause(err)
	}
	return secret, nil
}

// token returns the daemon's token of the client's name, if any, and whether it is
// the one that Add made.
func (r Registrar) token(ctx context.Context, c mcpClient) (token *client.Token, ours bool, err error) {
	list, err := r.Owner.Tokens(ctx)
	if err != nil {
		return nil, false, err
	}
	i := slices.IndexFunc(list.Tokens, func(t client.Token) bool { return strings.EqualFold(t.Name, c.name) })
	if i < 0 {
		return nil, false, nil
	}
	secret, _ := home.ReadText(c.tokenFile(r.Home)) // With none, the call is refused.
	holder := client.New(r.Owner.URL(), secret)
	defer holder.Close()
	if _, err = holder.List(ctx); client.IsCode(err, client.CodeUnauthorized) {
		return &list.Tokens[i], false, nil
	}
	return &list.Tokens[i], true, err
}

// grant keeps the client's token, unless it is to have another profile.
func (r Registrar) grant(ctx context.Context, c mcpClient, profile string) (fresh bool, err error) {
	old, ours, err := r.token(ctx, c)
	if err != nil {
		return false, err
	}
	if old != nil && !ours {
		return false, fault.New(fault.Exists, "There is a token named %s that this command did not make.", old.Name).
			WithHint("If nothing uses it, revoke it with `belljar token rm %s`.", old.Name)
	}
	if profile = strings.TrimSpace(profile); profile != "" {
		p, err := r.Owner.Profile(ctx, profile)
		if err != nil {
			return false, err
		}
		profile = p.Name
	}
	if old != nil && (profile == "" || profile == old.Profile) {
		return false, nil
	}
	if _, err := r.revoke(ctx, c); err != nil {
		return false, err
	}
	token, err := r.Owner.CreateToken(ctx, client.TokenRequest{Name: c.name, Profile: profile})
	if err != nil {
		return false, err
	}
	if err := home.WriteFile(c.tokenFile(r.Home), []byte(token.Token+"\n")); err != nil {
		return false, errors.Join(home.WriteFailure(err), r.Owner.DeleteToken(ctx, c.name))
	}
	return old == nil, nil
}

// revoke leaves a token of the same name that Add did not make.
func (r Registrar) revoke(ctx context.Context, c mcpClient) (revoked bool, err error) {
	_, ours, err := r.token(ctx, c)
	if err == nil && ours {
		err = r.Owner.DeleteToken(ctx, c.name)
	}
	if err != nil {
		return false, err
	}
	if err := os.Remove(c.tokenFile(r.Home)); !errors.Is(err, fs.ErrNotExist) {
		return ours, err
	}
	return ours, nil
}
