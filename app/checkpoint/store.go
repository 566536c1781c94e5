// Package checkpoint keeps checkpoints on disk, and packs one into a file that
// another computer can take in. Who may use which is app/sandbox's to say.
package checkpoint

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/home"
	"belljar/app/launch"
	"belljar/hypervisor/disk"
)

const (
	recordFile    = "checkpoint.json"
	recordVersion = 1
	machineDir    = "machine"
	notesDir      = "notes"
)

var (
	validID   = regexp.MustCompile(`^cp_[a-z2-7]{16}$`)
	validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
)

// Record is what is known of a checkpoint. It is written last and removed first,
// so a folder without it is a leftover.
type Record struct {
	Version int `json:"version"`
	client.Checkpoint
	// Taker is the ID of the token that took or imported it, and Pinner of the one that pinned it.
	Taker  string `json:"taker"`
	Pinner string `json:"pinner,omitempty"`
	// Private says that it shows some of a takeover, and is the owner's alone.
	Private bool              `json:"private,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Launch  launch.Plan       `json:"launch,omitzero"`
	// Folders are those that had been shared with the sandbox.
	Folders []client.Folder `json:"folders,omitempty"`
	// Guest is what the sandbox knew of the programs in the saved memory.
	Guest json.RawMessage `json:"guest,omitempty"`
}

// Lacks reports whether a copy would have to be sent this folder afresh.
func (r Record) Lacks(folder client.Folder) bool {
	return !slices.ContainsFunc(r.Folders, func(f client.Folder) bool {
		return f.Path == folder.Path && f.ReadOnly == folder.ReadOnly && slices.Equal(f.Hide, folder.Hide)
	})
}

// Store is a folder of checkpoints.
type Store struct {
	dir string
	// Warnings name the folders that could not be read at the start.
	Warnings []string

	mu     sync.Mutex
	listed map[string]*entry
}

// entry is a checkpoint's folder. Its fields are guarded by the store's mu.
type entry struct {
	rec    Record
	leases int
}

// Open reads a store, and clears away what a crash left in it.
func Open(dir string) (*Store, error) {
	s := &Store{dir: dir, listed: map[string]*entry{}}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if id := e.Name(); validID.MatchString(id) {
			if err := s.adopt(id); err != nil {
				s.Warnings = append(s.Warnings, fmt.Sprintf("The folder checkpoints/%s in Belljar's home is left as it is: %v.", id, err))
			}
		}
	}
	return s, nil
}

func (s *Store) adopt(id string) error {
	var rec Record
	switch err := home.ReadJSON(filepath.Join(s.dir, id, recordFile), recordVersion, &rec); {
	case errors.Is(err, fs.ErrNotExist):
		return home.RemoveAll(filepath.Join(s.dir, id))
	case err != nil:
		return err
	case rec.ID != id || !validName.MatchString(rec.Name) || rec.CPUs < 1 || rec.MemoryMB < 1 || rec.DiskGB < 1:
		return errors.New("it is damaged: its id, name or size is wrong")
	}
	s.listed[id] = &entry{rec: rec}
	return nil
}

// List returns every checkpoint, oldest first.
func (s *Store) List() []Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []Record
	for _, e := range s.listed {
		list = append(list, e.rec)
	}
	slices.SortFunc(list, func(a, b Record) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return list
}

// NotFound is the error for a checkpoint that does not exist, or may not be seen.
func NotFound(ref string) *fault.Error {
	return fault.New(fault.NotFound, "There is no checkpoint %.100q.", ref).
		WithHint("`belljar checkpoint ls` or GET /v1/checkpoints lists those that you can use.")
}

// CheckName refuses a name that a new checkpoint cannot have. An empty one is fine.
func (s *Store) CheckName(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkName(name)
}

func (s *Store) checkName(name string) error {
	switch {
	case name == "":
		return nil
	case !validName.MatchString(name):
		return fault.New(fault.Invalid, "A checkpoint cannot be named %.80q.", name).WithHint("Use 1 to 63 of the letters a to z, digits, - and _.")
	case validID.MatchString(strings.ToLower(name)):
		return fault.New(fault.Invalid, "The name %s has the form of a checkpoint's ID.", name).WithHint("Choose another.")
	}
	for _, e := range s.listed {
		if strings.EqualFold(e.rec.Name, name) {
			return fault.New(fault.Exists, "There is already a checkpoint named %s.", name).WithHint("Choose another name, or delete that checkpoint.")
		}
	}
	return nil
}

// makeUpName numbers a sandbox's checkpoints, each higher than those before. It needs mu.
func (s *Store) makeUpName(rec Record) string {
	stem, n := fmt.Sprintf("%.50s-cp", rec.SandboxName), 0
	for _, e := range s.listed {
		var taken int
		if rest, ok := strings.CutPrefix(strings.ToLower(e.rec.Name), strings.ToLower(stem)); ok {
			_, _ = fmt.Sscanf(rest, "%9d", &taken) // It stays 0 for a name of another form.
		}
		n = max(n, taken)
	}
	for n++; s.checkName(fmt.Sprint(stem, n)) != nil; {
		n++
	}
	return fmt.Sprint(stem, n)
}

// Lease keeps a checkpoint's files in place until it is closed.
type Lease struct {
	// Record may be filled in until the lease is published.
	Record
	store *Store
	entry *entry
}

func (s *Store) lease(e *entry) *Lease {
	e.leases++
	return &Lease{Record: e.rec, store: s, entry: e}
}

// Draft returns an empty checkpoint, which goes with its last lease unless it is published.
func (s *Store) Draft() (*Lease, error) {
	rec := Record{Version: recordVersion}
	rec.ID = "cp_" + strings.ToLower(rand.Text()[:16])
	l := s.lease(&entry{rec: rec})
	if err := cmp.Or(os.MkdirAll(l.Machine(), 0o700), os.Mkdir(l.Notes(), 0o700)); err != nil {
		l.Close()
		return nil, home.WriteFailure(err)
	}
	return l, nil
}

// Lend returns a lease of a listed checkpoint.
func (s *Store) Lend(id string) (*Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.listed[id]; e != nil {
		return s.lease(e), nil
	}
	return nil, NotFound(id)
}

// Again returns one more lease of the same files.
func (l *Lease) Again() *Lease {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	again := l.store.lease(l.entry)
	again.Record = l.Record
	return again
}

func (l *Lease) dir() string { return filepath.Join(l.store.dir, l.ID) }

// Machine is the folder of the memory and the disk.
func (l *Lease) Machine() string { return filepath.Join(l.dir(), machineDir) }

// Notes is the folder of what the host knew of the guest. It is never exported.
func (l *Lease) Notes() string { return filepath.Join(l.dir(), notesDir) }

// Close must be called once.
func (l *Lease) Close() {
	s := l.store
	s.mu.Lock()
	l.entry.leases--
	last := l.entry.leases == 0 && s.listed[l.ID] == nil
	s.mu.Unlock()
	if last {
		_ = home.RemoveAll(l.dir()) // If it stays, the next start removes it.
	}
}

// Publish lists a draft whose files are on disk, making up a name if it has none.
func (l *Lease) Publish() error {
	files, err := os.ReadDir(l.Machine())
	if err != nil {
		return home.WriteFailure(err)
	}
	for _, f := range files {
		bytes, err := disk.DataBytes(filepath.Join(l.Machine(), f.Name()))
		if err != nil {
			return home.WriteFailure(err)
		}
		l.Bytes += bytes
	}
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.Name == "" {
		l.Name = s.makeUpName(l.Record)
	}
	if err := s.checkName(l.Name); err != nil {
		return err
	}
	if err := s.write(l.Record); err != nil {
		return err
	}
	l.entry.rec, s.listed[l.ID] = l.Record, l.entry
	return nil
}

func (s *Store) write(rec Record) error {
	if err := home.WriteJSON(filepath.Join(s.dir, rec.ID, recordFile), rec); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}

// Update stores what edit makes of a record, unless edit refuses.
func (s *Store) Update(id string, edit func(*Record) error) (Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.listed[id]
	if e == nil {
		return Record{}, NotFound(id)
	}
	rec := e.rec
	if err := edit(&rec); err != nil {
		return rec, err
	}
	if err := s.write(rec); err != nil {
		return rec, err
	}
	e.rec = rec
	return rec, nil
}

// Remove unlists a checkpoint that is not pinned. Its files go with its last lease.
func (s *Store) Remove(id string) error {
	l, err := s.Lend(id)
	if err != nil {
		return err
	}
	defer l.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if rec := l.entry.rec; rec.Pinned {
		return fault.New(fault.Conflict, "Checkpoint %s is pinned.", rec.Name).WithHint("Unpin it first, with `belljar checkpoint unpin %s`.", rec.Name)
	}
	if err := home.Remove(filepath.Join(l.dir(), recordFile)); err != nil {
		return home.WriteFailure(err)
	}
	delete(s.listed, id)
	return nil
}
