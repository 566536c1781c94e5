package client

import "time"

// The kinds of TimelineEvent. There may be more.
const (
	KindLifecycle = "lifecycle"
	KindAction    = "action"
	KindExec      = "exec"
	KindFile      = "file"
	KindNetwork   = "network"
	KindSecret    = "secret"
	KindApproval  = "approval"
	KindTakeover  = "takeover"
	KindAlert     = "alert"
	// KindTrimmed stands where Count entries, up to Seq, were removed to keep within a cap.
	KindTrimmed = "trimmed"
)

// The actors that are not the name of a token.
const (
	ActorGuest   = "guest"
	ActorBelljar = "belljar"
)

// The alerts.
const (
	AlertBlockedHost      = "blocked_host"
	AlertStrayPlaceholder = "stray_placeholder"
	AlertLargeUpload      = "large_upload"
	AlertProtectedWrite   = "protected_write"
	AlertForbiddenRequest = "forbidden_request"
	AlertMemoryPressure   = "memory_pressure"
)

// The values of TimelineEvent.Action that are not a type of [Action].
const (
	ActionClipboardRead  = "clipboard_read"
	ActionClipboardWrite = "clipboard_write"
	ActionWindow         = "window"
	ActionViewerInput    = "viewer_input"
)

// TimelineEvent is one entry of a sandbox's timeline. Its text may come from the guest.
type TimelineEvent struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Actor   string    `json:"actor" doc:"A token's name, guest or belljar."`
	Summary string    `json:"summary" doc:"What happened, in plain words."`

	Host    string `json:"host,omitempty"`
	Port    int    `json:"port,omitempty"`
	Allowed *bool  `json:"allowed,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Path    string `json:"path,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
	Secret  string `json:"secret,omitempty" doc:"A secret's name."`
	Alert   string `json:"alert,omitempty" doc:"Which alert it is."`

	Viewer    bool    `json:"viewer,omitempty" doc:"It came from a viewer, through a link that the actor made."`
	Action    string  `json:"action,omitempty" doc:"An action's type, or clipboard_read, clipboard_write, window or viewer_input."`
	At        *Point  `json:"at,omitempty" doc:"Where the pointer acted, in pixels of the full-size screen."`
	Text      string  `json:"text,omitempty" doc:"What was typed, copied or sent to stdin. Only a sandbox with record keeps it."`
	Length    int     `json:"length,omitempty" doc:"The length of that text, in characters."`
	Command   string  `json:"command,omitempty" doc:"A command, or the target of an open."`
	ExitCode  *int    `json:"exit_code,omitempty"`
	Error     string  `json:"error,omitempty" doc:"Why it failed."`
	Count     int64   `json:"count,omitempty" doc:"How many entries this one stands for."`
	Thumbnail string  `json:"thumbnail,omitempty" doc:"The SHA-256 of the picture at GET S/timeline/thumbnails/{thumbnail}."`
	Screen    *Screen `json:"screen,omitempty" doc:"The size of the screen that the thumbnail shows."`
}

// TimelineQuery picks a page of a timeline. The zero value is its beginning.
type TimelineQuery struct {
	// After and Before leave out the entries at and beyond these values of Seq.
	After, Before int64
	// Limit is 200 if zero, and 1000 at most.
	Limit int
	// Newest takes the page from the end of the range. It is still oldest first.
	Newest bool
	// Kinds, if any, are the only ones wanted.
	Kinds []string
	// Wait is how long to wait for an entry if there is none yet: a minute at most.
	Wait time.Duration
}

// TimelinePage is part of a timeline, oldest first.
type TimelinePage struct {
	Events   []TimelineEvent `json:"events"`
	More     bool            `json:"more" doc:"The limit left entries out: later ones, or with newest, earlier ones."`
	LastSeq  int64           `json:"last_seq" doc:"The newest entry of the whole timeline."`
	Deleted  bool            `json:"deleted" doc:"The sandbox is gone, so no entry will follow."`
	Warnings []string        `json:"warnings" doc:"Why entries are not being written, such as a full disk."`
}

// TimelineVerdict is the result of checking a timeline against its hashes.
type TimelineVerdict struct {
	Intact     bool     `json:"intact"`
	Entries    int64    `json:"entries"`
	Trimmed    int64    `json:"trimmed" doc:"How many more were removed to keep within a cap."`
	Thumbnails int64    `json:"thumbnails"`
	Head       string   `json:"head" doc:"A hash of the whole timeline as it is now."`
	Problems   []string `json:"problems" doc:"What was changed. Empty if it is intact."`
	Notes      []string `json:"notes" doc:"What is not tampering, such as a write that a crash cut short."`
}

// The formats of an exported timeline.
const (
	ExportJSONLines = "jsonl"
	ExportHTML      = "html"
)

// PastSandbox is a deleted sandbox whose timeline, recording or changes are kept.
type PastSandbox struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	DeletedAt time.Time `json:"deleted_at"`
	Timeline  bool      `json:"timeline"`
	Recording bool      `json:"recording"`
	Changes   bool      `json:"changes" doc:"Changes to shared folders are kept."`
	// Unreviewed is false if all that is kept of Changes is what undo needs.
	Unreviewed bool `json:"unreviewed" doc:"Some of those changes, or downloads, wait for review."`
}

// History lists deleted sandboxes, the last to go first.
type History struct {
	Sandboxes []PastSandbox `json:"sandboxes"`
}
