package hcs

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"

	"belljar/hypervisor/winhost"
)

// Each machine runs under an account of its own, which must be added to the ACL
// of every file that it opens. An image is shared and its ACL has a limit, so
// the grants are written down first, and can be taken back after a crash.
const (
	grantsFile    = "hcs.json"
	grantsVersion = 1
)

type grants struct {
	Version int      `json:"version"`
	ID      string   `json:"id"`
	Files   []string `json:"files"`
}

func (b *Backend) grant(p *blueprint) error {
	data, err := json.Marshal(grants{Version: grantsVersion, ID: p.id, Files: p.files})
	if err != nil {
		return err
	}
	if err := atomicwriter.WriteFile(filepath.Join(p.Dir, grantsFile), data, 0o600); err != nil {
		return err
	}
	b.granting.Lock()
	defer b.granting.Unlock()
	for _, path := range p.files {
		if err := b.host.GrantVMAccess(p.id, winhost.LongPath(path)); err != nil {
			return failed("granting access to "+path, err, "")
		}
	}
	return nil
}

// cleanUp undoes what was done in dir for a machine that has ended. A grant that
// cannot be taken back is to an account that is never used again.
func (b *Backend) cleanUp(dir string) {
	b.granting.Lock()
	defer b.granting.Unlock()
	record := filepath.Join(dir, grantsFile)
	var g grants
	if data, err := os.ReadFile(record); err == nil && json.Unmarshal(data, &g) == nil && g.Version == grantsVersion {
		for _, path := range g.Files {
			_ = b.host.RevokeVMAccess(g.ID, winhost.LongPath(path))
		}
	}
	_ = os.RemoveAll(filepath.Join(dir, bootFolder))
	_ = os.Remove(record)
}
