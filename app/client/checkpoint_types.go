package client

import "time"

// CheckpointExtension ends the name of an exported checkpoint.
const CheckpointExtension = ".checkpoint"

// Checkpoint is a sandbox as it was at one instant.
type Checkpoint struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	CreatedAt   time.Time `json:"created_at"`
	Sandbox     string    `json:"sandbox" doc:"The ID of the sandbox that it was taken of, which may be deleted. Empty if it was imported."`
	SandboxName string    `json:"sandbox_name"`
	Imported    bool      `json:"imported"`
	Pinned      bool      `json:"pinned" doc:"It is never pruned, and must be unpinned to be deleted."`
	Memory      bool      `json:"memory" doc:"It holds running programs and open windows. Otherwise it holds only the disk, and its copies boot afresh."`
	Note        string    `json:"note,omitempty" doc:"Why it holds only the disk, in plain words."`
	Bytes       int64     `json:"bytes" doc:"What it takes of this computer's disk."`
	PausedMS    float64   `json:"paused_ms" doc:"How long the sandbox stood still for it."`
	Image       string    `json:"image"`
	ImageDigest string    `json:"image_digest"`
	OS          string    `json:"os"`
	Runtime     string    `json:"runtime"`
	CPUs        int       `json:"cpus"`
	MemoryMB    int       `json:"memory_mb"`
	DiskGB      int       `json:"disk_gb"`
	Screen      Screen    `json:"screen"`
}

// CheckpointList is the answer to a listing, oldest first.
type CheckpointList struct {
	Checkpoints []Checkpoint `json:"checkpoints"`
	Warnings    []string     `json:"warnings"`
}

// CheckpointRequest describes a new checkpoint.
type CheckpointRequest struct {
	Name   string `json:"name,omitempty" doc:"Letters, digits, - and _; 63 at most; case does not matter. Made up if left out."`
	Pinned bool   `json:"pinned,omitempty"`
}

// CheckpointUpdate changes the fields that are set.
type CheckpointUpdate struct {
	Pinned *bool `json:"pinned,omitempty"`
}

// PruneRequest narrows a prune, which otherwise takes every checkpoint of the
// caller's that is not pinned.
type PruneRequest struct {
	Sandbox    string `json:"sandbox,omitempty" doc:"Only those of this sandbox."`
	OlderThanS int    `json:"older_than_s,omitempty" doc:"Only those older than this."`
	Keep       int    `json:"keep,omitempty" doc:"Leave this many of each sandbox's newest, besides those that are pinned."`
	DryRun     bool   `json:"dry_run,omitempty" doc:"Only say which would go."`
}

// Pruned is what a prune took.
type Pruned struct {
	Deleted []Checkpoint `json:"deleted"`
	Bytes   int64        `json:"bytes" doc:"Their sizes, added up. What a fork still uses is freed when that fork goes."`
}

// RollbackRequest names the checkpoint to go back to.
type RollbackRequest struct {
	Checkpoint string `json:"checkpoint" doc:"The name or ID of one of this sandbox's checkpoints."`
}

// ForkRequest asks for copies.
type ForkRequest struct {
	Count   int            `json:"count,omitempty" doc:"1 if left out."`
	Sandbox *CreateRequest `json:"sandbox,omitempty" doc:"As in a create, without from. With a count above 1, name gets -1, -2 and so on."`
}

// Fork is the outcome for one copy: a sandbox that is ready, or an error.
type Fork struct {
	Index   int          `json:"index" doc:"Its place among the copies asked for, from 0."`
	Sandbox *Sandbox     `json:"sandbox,omitempty"`
	Error   *StreamError `json:"error,omitempty"`
}

// Err is the fork's failure as an [*Error], or nil.
func (f Fork) Err() error {
	if f.Error == nil {
		return nil
	}
	return f.Error.asError()
}

// ForkList has one Fork for each copy asked for, by Index.
type ForkList struct {
	Forks []Fork `json:"forks"`
}

// The events of a streamed fork.
const (
	ForkEventFork = "fork" // a Fork, as soon as that copy is ready or has failed
	ForkEventDone = "done" // the ForkList, last
)

// EventCheckpoint is the type of an [Event] that says that a checkpoint was made,
// changed or deleted. List them again.
const EventCheckpoint = "checkpoint"
