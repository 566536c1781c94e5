package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/rules"
)

const formatVersion = 1

// file is the format of secrets.json.
type file struct {
	Version int      `json:"version"`
	Secrets []stored `json:"secrets"`
	Stale   []string `json:"stale_entries,omitempty"`
}

// stored has an Entry or a Value, never both.
type stored struct {
	client.Secret
	ID    string  `json:"id"`
	Entry string  `json:"keychain_entry,omitempty"`
	Value *string `json:"value,omitempty"`
}

func (s *Store) read() error {
	s.secrets = map[string]*Secret{}
	var f file
	switch err := home.ReadJSON(s.path, formatVersion, &f); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, home.ErrNewer):
		return fmt.Errorf("%s cannot be used: %w. Update Belljar", s.path, err)
	case err != nil:
		return fmt.Errorf("%s cannot be used: %w. Restore it, or delete it and store the secrets again", s.path, err)
	}
	for _, item := range f.Secrets {
		// Hosts that this version refuses leave the value with nowhere to go.
		destinations, err := rules.CompileHosts(item.Hosts)
		if err != nil {
			s.log.Warn("a secret's hosts are not valid", "secret", item.Name, "error", err)
		}
		s.secrets[item.Name] = &Secret{Secret: item.Secret, ID: item.ID, Destinations: destinations, entry: item.Entry, value: item.Value}
	}
	s.stale = f.Stale
	// A restore from a backup may have opened the file to other users.
	return home.ProtectFile(s.path)
}

func (s *Store) write(secrets map[string]*Secret, stale []string) error {
	f := file{Version: formatVersion, Secrets: []stored{}, Stale: stale}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		secret := secrets[name]
		item := stored{Secret: secret.Secret, ID: secret.ID, Entry: secret.entry}
		if secret.Store == client.StoreFile {
			item.Value = secret.value
		}
		f.Secrets = append(f.Secrets, item)
	}
	if err := home.WriteJSON(s.path, f); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}
