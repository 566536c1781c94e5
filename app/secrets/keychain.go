package secrets

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/zalando/go-keyring"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
)

const (
	service = "Belljar"
	// probeTimeout keeps the doctor from waiting for a person to unlock the keychain.
	probeTimeout = 3 * time.Second
)

// keychain is the OS's. Any call may wait for good, behind a dialog.
type keychain interface {
	get(entry string) (string, error)
	set(entry, value string) error
	remove(entry string) error
}

type systemKeychain struct{}

func (systemKeychain) get(entry string) (string, error) {
	if err := reachKeychain(); err != nil {
		return "", err
	}
	return keyring.Get(service, entry)
}

func (systemKeychain) set(entry, value string) error {
	if err := reachKeychain(); err != nil {
		return err
	}
	err := keyring.Set(service, entry, value)
	if err == nil && runtime.GOOS == "darwin" {
		// The value is typed into `security -i`, whose status need not be its command's.
		_, err = keyring.Get(service, entry)
	}
	return err
}

func (systemKeychain) remove(entry string) error {
	if err := reachKeychain(); err != nil {
		return err
	}
	return keyring.Delete(service, entry)
}

var errNoAnswer = errors.New("it did not answer in time, and may be locked")

// ask gives up on a call to the keychain, which cannot be cancelled.
func (s *Store) ask(ctx context.Context, call func() (string, error)) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(settings.KeychainTimeoutS.In(s.settings.Latest()))*time.Second, errNoAnswer)
	defer cancel()
	type answer struct {
		value string
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		value, err := call()
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// place puts a secret's new value in the keychain, or marks it for the file. It
// needs s.changing.
func (s *Store) place(ctx context.Context, secret *Secret, config *settings.Config) error {
	choice, wasInKeychain := settings.SecretStore.In(config), secret.Store == client.StoreKeychain
	secret.Store, secret.entry = client.StoreFile, ""
	if choice == client.StoreFile {
		return nil
	}
	// A random name keeps homes apart, and the old value whole until the new one is in use.
	entry, value := secret.Name+" "+rand.Text(), *secret.value
	_, err := s.ask(ctx, func() (string, error) { return "", s.keychain.set(entry, value) })
	if err == nil || errors.Is(err, errNoAnswer) || ctx.Err() != nil {
		s.stale = append(s.stale, entry) // Until the file names it. A late answer may still make it.
	}
	switch {
	case err == nil:
		secret.Store, secret.entry = client.StoreKeychain, entry
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, keyring.ErrSetDataTooBig):
		return fault.New(fault.TooLarge, "The secret's value is larger than this computer's keychain takes.").
			WithHint("To keep it in a file, run `belljar config set %s file`.", settings.SecretStore.Key)
	case choice == client.StoreKeychain || wasInKeychain:
		return fault.New(fault.Unavailable, "The keychain did not take the secret: %v.", err).
			WithHint("Unlock the keychain, or run `belljar config set %s file`.", settings.SecretStore.Key)
	}
	return nil
}

func (s *Store) fetch(ctx context.Context, secret *Secret) (string, error) {
	value, err := s.ask(ctx, func() (string, error) { return s.keychain.get(secret.entry) })
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return "", fault.New(fault.Unavailable, "The keychain no longer has the value of the secret %s.", secret.Name).
			WithHint("The owner can store it again with `belljar secret set %s`.", secret.Name)
	case err != nil:
		return "", fault.New(fault.Unavailable, "The secret %s cannot be read from the keychain.", secret.Name).
			WithHint("The owner can unlock the keychain; `belljar doctor` says what is wrong with it.").WithCause(err)
	}
	return value, nil
}

// Sweep removes the values that are no longer used from the keychain. Those that
// it will not give up are tried again after the next change.
func (s *Store) Sweep(ctx context.Context) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.sweep(ctx)
}

func (s *Store) sweep(ctx context.Context) {
	if len(s.stale) == 0 {
		return
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errNoAnswer)
	defer cancel()
	s.stale = slices.DeleteFunc(s.stale, func(entry string) bool {
		if ctx.Err() != nil {
			return false
		}
		_, err := s.ask(ctx, func() (string, error) { return "", s.keychain.remove(entry) })
		return err == nil || errors.Is(err, keyring.ErrNotFound)
	})
	if err := s.write(s.all(), s.stale); err != nil || len(s.stale) > 0 {
		s.log.Warn("old values may be left in the keychain", "count", len(s.stale), "error", err)
	}
}

// Doctor says where values are kept, and why.
func (s *Store) Doctor(ctx context.Context) *client.SecretStore {
	const inFile = "Secrets are kept unencrypted in secrets.json in Belljar's home, which only you can read"
	choice := settings.SecretStore.In(s.settings.Latest())
	if choice == client.StoreFile {
		return &client.SecretStore{Store: client.StoreFile, Detail: inFile + ", because " + settings.SecretStore.Key + " says so."}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errNoAnswer)
	defer cancel()
	_, err := s.ask(ctx, func() (string, error) { return s.keychain.get("probe") })
	switch {
	case err == nil || errors.Is(err, keyring.ErrNotFound):
		return s.keychainReport()
	case choice == client.StoreKeychain:
		return &client.SecretStore{Store: choice, Detail: fmt.Sprintf("No secret can be stored, because the keychain cannot be used: %v.", err), Hint: keychainHint}
	}
	return &client.SecretStore{Store: client.StoreFile, Detail: fmt.Sprintf("%s, because the keychain cannot be used: %v.", inFile, err), Hint: keychainHint}
}

func (s *Store) keychainReport() *client.SecretStore {
	report := &client.SecretStore{Store: client.StoreKeychain, Detail: "Secrets are kept in the keychain."}
	if slices.ContainsFunc(s.List(), func(secret client.Secret) bool { return secret.Store == client.StoreFile }) {
		report.Detail = "New secrets go to the keychain, but some are still unencrypted in secrets.json in Belljar's home."
		report.Hint = "`belljar secret ls` shows which; store their values again to move them."
	}
	return report
}
