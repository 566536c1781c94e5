package secrets

import (
	"context"
	"log/slog"
	"maps"
	"strings"

	"belljar/app/fault"
	"belljar/app/settings"
)

// Tokens holds the tokens of other machines. Like Keys, it is a store of its own.
// Its names are in lower case.
type Tokens struct{ store *Store }

// OpenTokens is like Open.
func OpenTokens(path string, source *settings.Source, log *slog.Logger) (*Tokens, error) {
	store, err := Open(path, source, log)
	return &Tokens{store}, err
}

// Has does not touch the keychain.
func (t *Tokens) Has(name string) bool { return t.store.Find(name) != nil }

// Load fetches a token.
func (t *Tokens) Load(ctx context.Context, name string) (string, error) {
	token := t.store.Find(name)
	if token == nil {
		return "", fault.New(fault.NotFound, "It is not stored.")
	}
	if value, ok := token.Value(); ok {
		return value, nil
	}
	return t.store.fetch(ctx, token)
}

// Set stores a token.
func (t *Tokens) Set(ctx context.Context, name, value string) error {
	config, err := t.store.settings.Current()
	if err != nil {
		return err
	}
	return t.store.keep(ctx, name, value, config)
}

// Forget removes every token whose name starts with the prefix.
func (t *Tokens) Forget(ctx context.Context, prefix string) error {
	t.store.changing.Lock()
	defer t.store.changing.Unlock()
	all := t.store.all()
	maps.DeleteFunc(all, func(name string, _ *Secret) bool { return strings.HasPrefix(name, prefix) })
	defer t.store.sweep(ctx)
	return t.store.replace(all)
}
