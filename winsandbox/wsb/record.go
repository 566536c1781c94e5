package wsb

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	"github.com/moby/sys/atomicwriter"
)

const (
	recordFile    = "wsb.json"
	recordVersion = 1
)

// record is all that it takes to stop a sandbox, and no other. It is on disk from
// before the start until after the stop, where the guest cannot reach it.
type record struct {
	Version int       `json:"version"`
	ID      uuid.UUID `json:"id"`
	// CLI says that Windows knows the sandbox by its ID.
	CLI bool `json:"cli"`
	// Processes are the one that opened the window, and those that it started.
	Processes []Process `json:"processes"`
}

func (s *sandbox) save() error {
	data, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(filepath.Join(s.dir, recordFile), data, 0o600)
}

func (s *sandbox) load() (found bool, err error) {
	path := filepath.Join(s.dir, recordFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &s.record)
	}
	if err == nil && s.Version != recordVersion {
		err = fmt.Errorf("it has version %d", s.Version)
	}
	if err != nil {
		return false, fmt.Errorf("cannot read %s; close Windows Sandbox and delete that file: %w", path, err)
	}
	return true, nil
}
