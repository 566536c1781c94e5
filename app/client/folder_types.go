package client

import "time"

// Folder is a folder of the host, copied into a sandbox as ~/Shared/<its name>.
type Folder struct {
	Path     string   `json:"path"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Hide     []string `json:"hide,omitempty" doc:"Patterns of names to leave out, besides those that always are."`
}

// SharedFolder is a folder's copy in a sandbox, as of the last share or refresh.
type SharedFolder struct {
	Folder
	Name      string    `json:"name" doc:"What the paths of its changes start with."`
	GuestPath string    `json:"guest_path"`
	Files     int       `json:"files" doc:"How many files the last share or refresh copied or removed."`
	Bytes     int64     `json:"bytes"`
	Hidden    []string  `json:"hidden" doc:"What was left out on purpose."`
	Skipped   []Skipped `json:"skipped" doc:"What could not be copied."`
	Truncated bool      `json:"truncated,omitempty" doc:"hidden or skipped is longer than is listed."`
}

// Skipped is a file that was not copied, and why.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// FolderList is a sandbox's shared folders.
type FolderList struct {
	Folders []SharedFolder `json:"folders"`
}

// The kinds of Change.
const (
	ChangeAdded    = "added"
	ChangeModified = "modified"
	ChangeDeleted  = "deleted"
)

// Change is one thing that a sandbox did to a shared folder, or one of its
// downloads. The guest chose Path: show it as text.
type Change struct {
	Path       string `json:"path" doc:"Starts with the folder's name, or with ~/Downloads."`
	Kind       string `json:"kind" doc:"added, modified or deleted."`
	Protected  bool   `json:"protected" doc:"It can run by itself, and is applied only when named."`
	Conflict   bool   `json:"conflict" doc:"It changed on the host too, and is applied only when named."`
	Ignored    bool   `json:"ignored" doc:"Git ignores it, and it is applied only when named."`
	Refused    bool   `json:"refused" doc:"It is never applied."`
	Reason     string `json:"reason,omitempty" doc:"Why it has its marks, in plain words."`
	Size       int64  `json:"size"`
	Branch     string `json:"branch,omitempty" doc:"Set if it is the sandbox's commits: the new branch that applying makes."`
	RolledBack bool   `json:"rolled_back,omitempty" doc:"A rollback took it out of the sandbox, and it is applied only when named."`
}

// Selected reports whether "apply all" or "save all" takes the change.
func (c Change) Selected() bool {
	return !c.Protected && !c.Conflict && !c.Ignored && !c.Refused && !c.RolledBack
}

// Changes is what waits for review.
type Changes struct {
	Revision  string    `json:"revision" doc:"Pins the bytes of these changes."`
	AsOf      time.Time `json:"as_of" doc:"When the sandbox was last compared."`
	Live      bool      `json:"live" doc:"The sandbox was compared for this answer. If not, later changes may be missing."`
	Changes   []Change  `json:"changes" doc:"By path, with the ignored ones last."`
	Downloads []Change  `json:"downloads" doc:"The files in the sandbox's Downloads that are not yet saved."`
	Applies   []Apply   `json:"applies" doc:"What can be undone, newest first."`
	Warnings  []string  `json:"warnings"`
	Next      string    `json:"next,omitempty" doc:"Pass it as after for the next page."`
}

// Apply is an earlier apply that can be undone.
type Apply struct {
	ID    string    `json:"id"`
	Time  time.Time `json:"time"`
	Files int       `json:"files"`
}

// Diff shows what applying one change would do to the host's file as it is now.
type Diff struct {
	Change
	Diff      string `json:"diff" doc:"A unified diff, or a sentence if binary. The guest wrote it: show it as text."`
	Binary    bool   `json:"binary" doc:"It is not text, or is too large to compare."`
	Truncated bool   `json:"truncated,omitempty"`
}

// ApplyRequest picks changes of one revision.
type ApplyRequest struct {
	Revision string   `json:"revision"`
	Paths    []string `json:"paths,omitzero" required:"false" doc:"Exactly these. If left out: for apply, all that have no mark; for discard, all."`
}

// SaveRequest picks files of one revision to save outside the shared folders.
type SaveRequest struct {
	Revision string   `json:"revision"`
	Paths    []string `json:"paths,omitzero" required:"false" doc:"Downloads or changed files. If left out, all downloads that have no mark."`
	To       string   `json:"to" doc:"The absolute path of a folder on the host."`
}

// UndoRequest names an apply.
type UndoRequest struct {
	ID string `json:"id"`
}

// ApplyResult is what an apply or an undo did.
type ApplyResult struct {
	ID      string            `json:"id" doc:"What undo takes. Empty if nothing was written."`
	Applied []string          `json:"applied"`
	Skipped []string          `json:"skipped"`
	Reasons map[string]string `json:"reasons" doc:"Why each was skipped, by path."`
}

// SaveResult is what a save did.
type SaveResult struct {
	Saved   map[string]string `json:"saved" doc:"Where each file now is on the host, by path."`
	Skipped []string          `json:"skipped"`
	Reasons map[string]string `json:"reasons" doc:"Why each was skipped, by path."`
}
