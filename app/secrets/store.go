// Package secrets keeps the values that sandboxes use but never see: in the OS
// keychain, or where there is none in a file that only the user can read.
package secrets

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/rules"
	"belljar/app/settings"
)

// Secret is one secret as it is at some time. It never changes.
type Secret struct {
	client.Secret
	// ID stays through changes, and is not shared with a later secret of the same name.
	ID string
	// Destinations are where the value may go.
	Destinations *rules.Set

	// entry names the value in the keychain.
	entry string
	value *string
}

// Value is false for a value in the keychain until Load has fetched it.
func (s *Secret) Value() (string, bool) {
	if s.value == nil {
		return "", false
	}
	return *s.value, true
}

// Store holds the secrets of one home.
type Store struct {
	path     string
	settings *settings.Source
	keychain keychain
	log      *slog.Logger

	// changing is held across calls to the keychain, and guards stale.
	changing sync.Mutex
	// stale lists the keychain's entries that are still to be removed.
	stale []string

	// mu is never held for long, as the gate takes it for each request.
	mu      sync.Mutex
	secrets map[string]*Secret
}

// Open reads the file at path, which may be missing. It does not touch the keychain.
func Open(path string, source *settings.Source, log *slog.Logger) (*Store, error) {
	s := &Store{path: path, settings: source, keychain: systemKeychain{}, log: log}
	return s, s.read()
}

// Find returns the secret with this name, in any case, or nil.
func (s *Store) Find(name string) *Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets[tidyName(name)]
}

func (s *Store) all() map[string]*Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.secrets)
}

// List describes every secret, by name.
func (s *Store) List() []client.Secret {
	list := []client.Secret{}
	for _, secret := range s.all() {
		list = append(list, secret.Secret)
	}
	slices.SortFunc(list, func(a, b client.Secret) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// NotFound is the error for a name that no secret has.
func NotFound(name string) *fault.Error {
	return fault.New(fault.NotFound, "There is no secret named %.80q.", name).
		WithHint("The owner can store it with `belljar secret set`; `belljar secret ls` lists those that there are.")
}

// Load is Find, with the value fetched. It stays in memory from then on.
func (s *Store) Load(ctx context.Context, name string) (*Secret, error) {
	if secret := s.Find(name); secret != nil && secret.value != nil {
		return secret, nil
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	secret := s.Find(name)
	switch {
	case secret == nil:
		return nil, NotFound(name)
	case secret.value != nil:
		return secret, nil
	}
	value, err := s.fetch(ctx, secret)
	if err != nil {
		return nil, err
	}
	loaded := *secret
	loaded.value = &value
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets[secret.Name] = &loaded
	return &loaded, nil
}

// Set stores a secret, or changes the parts of one that req has.
func (s *Store) Set(ctx context.Context, name string, req client.SecretRequest) (*Secret, error) {
	config, err := s.settings.Current()
	if err != nil {
		return nil, err
	}
	s.changing.Lock()
	defer s.changing.Unlock()
	all := s.all()
	old := all[tidyName(name)]
	if old == nil {
		if len(all) >= settings.Secrets.In(config) {
			return nil, settings.Secrets.Refusal(config, fault.NoCapacity, "The number of secrets")
		}
		old = &Secret{ID: rand.Text(), Secret: client.Secret{Name: tidyName(name), Env: defaultEnv(name)}}
	}
	next, err := revise(*old, req, config)
	if err != nil {
		return nil, err
	}
	if req.Value != "" {
		if err := s.place(ctx, next, config); err != nil {
			return nil, err
		}
	}
	all[next.Name] = next
	defer s.sweep(ctx)
	return next, s.replace(all)
}

// revise checks a request and applies it to a copy of a secret.
func revise(secret Secret, req client.SecretRequest, config *settings.Config) (*Secret, error) {
	secret.Env, secret.UpdatedAt = cmp.Or(strings.TrimSpace(req.Env), secret.Env), time.Now().UTC().Truncate(time.Second)
	err := cmp.Or(CheckName(secret.Name), checkEnv(secret.Env))
	if err != nil {
		return nil, err
	}
	if req.Hosts != nil || secret.Hosts == nil {
		if secret.Destinations, err = compileHosts(req.Hosts); err != nil {
			return nil, err
		}
		secret.Hosts = secret.Destinations.Network().Allow
	}
	if req.Value != "" || secret.Store == "" {
		secret.value = new(tidyValue(req.Value))
		return &secret, checkValue(*secret.value, config)
	}
	return &secret, nil
}

// Delete forgets a secret at once, whatever the keychain does. Sweep then takes
// its value out of the keychain.
func (s *Store) Delete(name string) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	all := s.all()
	if all[tidyName(name)] == nil {
		return NotFound(name)
	}
	delete(all, tidyName(name))
	return s.replace(all)
}

// replace stores the secrets, on disk first. It needs s.changing.
func (s *Store) replace(next map[string]*Secret) error {
	var stale []string
	for _, secret := range s.all() {
		if secret.entry != "" {
			stale = append(stale, secret.entry)
		}
	}
	stale = append(stale, s.stale...)
	for _, secret := range next {
		stale = slices.DeleteFunc(stale, func(entry string) bool { return entry == secret.entry })
	}
	if err := s.write(next, stale); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets, s.stale = next, stale
	return nil
}
