package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"belljar/app/home"
	"belljar/app/launch"
)

const (
	recordFile = "sandbox.json"
	// recordVersion 2 has all the fields of 1. It keeps out a release that would
	// overlook a disk which lies over a template's, and boot an empty one.
	recordVersion = 2
)

// record is what a sandbox is, apart from its running machine. Only a
// persistent one has it on disk, so a folder without it is an orphan. Its maps
// and pointers are replaced, never written through.
type record struct {
	Version   int       `json:"version"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	// Maker is the ID of the token that made it.
	Maker  string            `json:"maker"`
	Agents bool              `json:"agents"`
	Labels map[string]string `json:"labels,omitempty"`
	Env    map[string]string `json:"env,omitempty"`
	// RetryKey and Request are digests of the Idempotency-Key and of the body.
	RetryKey string `json:"retry_key,omitempty"`
	Request  string `json:"request,omitempty"`
	Grants   Grants `json:"grants"`

	Image            string `json:"image"`
	ImageDigest      string `json:"image_digest"`
	OS               string `json:"os"`
	Runtime          string `json:"runtime"`
	RuntimeReason    string `json:"runtime_reason,omitempty"`
	Accelerator      string `json:"accelerator"`
	HardwareIsolated bool   `json:"hardware_isolated"`
	CPUs             int    `json:"cpus"`
	MemoryMB         int    `json:"memory_mb"`
	DiskGB           int    `json:"disk_gb"`
	ScreenWidth      int    `json:"screen_width"`
	ScreenHeight     int    `json:"screen_height"`

	Persistent bool       `json:"persistent"`
	IdleS      int        `json:"idle_s"`
	ExpiresAt  *time.Time `json:"expires_at,omitempty"`
	OnExpire   string     `json:"on_expire"`
	// StopReason is empty from the start of a boot until the next stop.
	StopReason string `json:"stop_reason,omitempty"`
	Failed     bool   `json:"failed,omitempty"`
	// Held is set from an alert that suspends it until the owner wakes it.
	Held bool `json:"held,omitempty"`
	// TakenOver is set while the owner drives and agents are shut out.
	TakenOver bool `json:"taken_over,omitempty"`

	Launch launch.Plan `json:"launch,omitzero"`
	// Recipe is built over Image, and ImageDigest is then that of the result.
	Recipe *recipe `json:"recipe,omitempty"`

	// From is the name of what it was forked from, and FromCheckpoint that checkpoint's ID.
	From           string `json:"from,omitempty"`
	FromCheckpoint string `json:"from_checkpoint,omitempty"`
	Notice         string `json:"notice,omitempty"`
	// Saved is set while its folder holds memory that goes with the disk as it is.
	Saved *guestState `json:"saved,omitempty"`
}

func (r record) size() size { return size{memoryMB: r.MemoryMB, diskGB: r.DiskGB} }

func readRecord(dir string) (record, error) {
	var r record
	if err := home.ReadJSON(filepath.Join(dir, recordFile), recordVersion, &r); err != nil {
		return r, err
	}
	if r.ID != filepath.Base(dir) || !validName.MatchString(r.Name) || r.CPUs < 1 || r.MemoryMB < 1 || r.DiskGB < 1 {
		return r, errors.New("it is damaged: its id, name or size is wrong")
	}
	return r, nil
}

func (s *Sandbox) write(r record) error { return s.writeIn(s.dir(), r) }

// writeIn needs s.saving once the sandbox is listed, or its checkpoints could go back to older grants.
func (s *Sandbox) writeIn(dir string, r record) error {
	if err := s.m.sources.follow(r); err != nil {
		return err
	}
	return r.storeIn(dir)
}

func (r record) storeIn(dir string) error {
	if !r.Persistent {
		return nil
	}
	r.Version = recordVersion
	if err := home.WriteJSON(filepath.Join(dir, recordFile), r); err != nil {
		return home.WriteFailure(err)
	}
	return nil
}

// update changes the record, on disk first: if that fails, nothing changes.
func (s *Sandbox) update(edit func(*record)) error { return s.updateAnd(edit, func() {}) }

// updateAnd also runs then, under m.mu, in the same step.
func (s *Sandbox) updateAnd(edit func(*record), then func()) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	if s.life.Err() != nil {
		return s.ended()
	}
	r := s.record()
	edit(&r)
	if err := s.write(r); err != nil {
		return err
	}
	s.change(func() { s.rec = r; then() })
	return nil
}

// note is updateAnd for what has happened already, and so holds even if the
// disk is full.
func (s *Sandbox) note(edit func(*record), then func()) {
	s.saving.Lock()
	defer s.saving.Unlock()
	r := s.record()
	edit(&r)
	// deleting changes only under s.saving too.
	if !s.deleting {
		if err := s.write(r); err != nil {
			s.log.Error("cannot save the sandbox's record", "error", err)
		}
	}
	s.change(func() { s.rec = r; then() })
}

// removeRecord is the one step after which a restart finishes the deletion.
func (s *Sandbox) removeRecord() error {
	if err := os.Remove(filepath.Join(s.dir(), recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return home.WriteFailure(err)
	}
	return nil
}
