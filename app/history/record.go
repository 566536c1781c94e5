package history

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/timeline"
)

// What a record has in history/ID.
const (
	cardFile     = "sandbox.json"
	timelineDir  = "timeline"
	recordingDir = "recording"
)

const cardVersion = 1

// card says whose record it is.
type card struct {
	Version   int       `json:"version"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	DeletedAt time.Time `json:"deleted_at,omitzero"`
}

// Record is what is kept of one sandbox.
type Record struct {
	*timeline.Timeline
	Camera
	id, dir string
	// full is whether the owner asked for a recording and typed text.
	full    bool
	filming sync.WaitGroup

	mu   sync.Mutex
	card card
}

func (k *Keeper) load(id string) *Record {
	r := &Record{id: id, dir: filepath.Join(k.Home.History(), id)}
	r.Timeline = timeline.Open(filepath.Join(r.dir, timelineDir), filepath.Join(k.Home.TimelineHeads(), id+headSuffix),
		timeline.Options{Config: k.Config, Log: k.Log.With("sandbox", id)})
	_ = home.ReadJSON(filepath.Join(r.dir, cardFile), cardVersion, &r.card) // Without it, the ID serves as the name.
	return r
}

// Add is the one way into the timeline. It keeps typed text only if the owner asked.
func (r *Record) Add(e client.TimelineEvent, finish timeline.Finish) {
	if !r.full {
		e.Text = ""
	}
	r.Timeline.Add(e, finish)
}

// RecordingDir is where the recording is, if there is one.
func (r *Record) RecordingDir() string { return filepath.Join(r.dir, recordingDir) }

// Summary has no DeletedAt while the sandbox exists.
func (r *Record) Summary() client.PastSandbox {
	r.mu.Lock()
	defer r.mu.Unlock()
	return client.PastSandbox{ID: r.id, Name: cmp.Or(r.card.Name, r.id), CreatedAt: r.card.CreatedAt, DeletedAt: r.card.DeletedAt, Timeline: true}
}

func (r *Record) setCard(c card) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Version = cardVersion; c == r.card {
		return
	}
	r.card = c
	err := os.MkdirAll(r.dir, 0o700)
	if err == nil {
		err = home.WriteJSON(filepath.Join(r.dir, cardFile), c)
	}
	if err != nil {
		r.Log.Error("cannot write the sandbox's history", "error", err)
	}
}

// end closes the record of a sandbox that is gone.
func (r *Record) end() {
	r.filming.Wait()
	r.Close()
	if s := r.Summary(); s.DeletedAt.IsZero() {
		r.setCard(card{Name: s.Name, CreatedAt: s.CreatedAt, DeletedAt: time.Now().UTC()})
	}
}
