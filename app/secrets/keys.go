package secrets

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

// Keys holds the keys of models' vendors. They are kept as secrets are, but in a
// store of their own, from which nothing is ever granted to a sandbox.
type Keys struct{ store *Store }

// OpenKeys is like Open.
func OpenKeys(path string, source *settings.Source, log *slog.Logger) (*Keys, error) {
	store, err := Open(path, source, log)
	return &Keys{store}, err
}

func keyName(vendor client.Vendor) string { return string(vendor) + "-model-key" }

// Where is the store that has a vendor's key, or empty if there is none.
func (k *Keys) Where(vendor client.Vendor) string {
	if key := k.store.Find(keyName(vendor)); key != nil {
		return key.Store
	}
	return ""
}

func noKey(code fault.Code, vendor client.Vendor) *fault.Error {
	return fault.New(code, "No key is stored for %s.", vendor).WithHint("`belljar model-key set %s` stores one.", vendor)
}

// Load fetches a key, and keeps no copy.
func (k *Keys) Load(ctx context.Context, vendor client.Vendor) (string, error) {
	key := k.store.Find(keyName(vendor))
	if key == nil {
		return "", noKey(fault.Invalid, vendor)
	}
	if value, ok := key.Value(); ok {
		return value, nil
	}
	value, err := k.store.fetch(ctx, key)
	if err != nil {
		return "", fault.New(fault.Unavailable, "The key for %s cannot be read from the keychain.", vendor).
			WithHint("Unlock the keychain, or store the key again with `belljar model-key set %s`.", vendor).WithCause(err)
	}
	return value, nil
}

// Set stores a key as it was pasted.
func (k *Keys) Set(ctx context.Context, vendor client.Vendor, pasted string) error {
	config, err := k.store.settings.Current()
	if err != nil {
		return err
	}
	value := strings.Trim(strings.TrimSpace(tidyValue(pasted)), `"'`)
	if len(value) < minValue || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fault.New(fault.Invalid, "That is not a key, which is one word of %d or more ASCII characters.", minValue).
			WithHint("Copy it again from the vendor's console.")
	}
	if err := settings.SecretBytes.Check(config, "The size of the key", len(value)); err != nil {
		return err
	}
	return k.store.keep(ctx, keyName(vendor), value, config)
}

// keep stores a value that has no hosts, and holds no copy of one that the keychain took.
func (s *Store) keep(ctx context.Context, name, value string, config *settings.Config) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	key := &Secret{value: &value, Secret: client.Secret{Name: name, UpdatedAt: time.Now().UTC().Truncate(time.Second)}}
	all := s.all()
	if old := all[name]; old != nil {
		key.Store = old.Store
	}
	if err := s.place(ctx, key, config); err != nil {
		return err
	}
	if key.Store == client.StoreKeychain {
		key.value = nil
	}
	all[name] = key
	defer s.sweep(ctx)
	return s.replace(all)
}

// Delete removes a key.
func (k *Keys) Delete(ctx context.Context, vendor client.Vendor) error {
	if k.Where(vendor) == "" {
		return noKey(fault.NotFound, vendor)
	}
	defer k.store.Sweep(ctx)
	return k.store.Delete(keyName(vendor))
}
