package client

import "time"

// The kinds of Approval. There may be more.
const (
	ApprovalHost     = "host"     // Subject is host:port
	ApprovalFolder   = "folder"   // Subject describes a folder, which the owner chooses
	ApprovalSecret   = "secret"   // Subject is a secret's name
	ApprovalTakeover = "takeover" // the agent wants the owner to drive
	ApprovalFiles    = "files"    // the agent offers Files, and the owner chooses where they are saved
	ApprovalImage    = "image"    // Subject names an image. There is no sandbox yet, and SandboxName is the token's
	ApprovalSafety   = "safety"   // Subject is what a model would do next, and Reason its vendor's warning
)

// The values of Approval.Status.
const (
	ApprovalPending = "pending"
	ApprovalAllowed = "allowed"
	ApprovalDenied  = "denied"
	ApprovalExpired = "expired" // nobody answered, or the sandbox is gone
)

// How far a yes reaches.
const (
	ScopeOnce    = "once"    // the connections that wait, or else the next one
	ScopeSandbox = "sandbox" // for as long as the sandbox exists
	ScopeAlways  = "always"  // and for later sandboxes of its profile
)

// Approval is a question to the owner. Subject and Reason come from a guest or
// an agent: show them as text.
type Approval struct {
	ID          string `json:"id"`
	Sandbox     string `json:"sandbox" doc:"The sandbox's ID."`
	SandboxName string `json:"sandbox_name"`
	Profile     string `json:"profile" doc:"The profile that the scope always would change."`
	Kind        string `json:"kind" doc:"host, folder, secret, image, takeover, files or safety."`
	Subject     string `json:"subject" doc:"What is asked for, such as b.test:443."`
	Reason      string `json:"reason" doc:"The agent's own words, which nobody has checked."`
	Site        string `json:"site,omitempty" doc:"The registrable domain of a host, to group by. An address has none."`
	Asker       string `json:"asker" doc:"A token's name, or guest for a connection."`
	// Scopes lists what an answer's scope may be.
	Scopes []string `json:"scopes"`
	// Files are those that the kind files offers.
	Files []OfferedFile `json:"files,omitempty"`

	Status       string     `json:"status" doc:"pending, allowed, denied or expired."`
	WaitingUntil *time.Time `json:"waiting_until,omitempty" doc:"Set while a connection is held for the answer."`
	CreatedAt    time.Time  `json:"created_at"`
	ExpiresAt    time.Time  `json:"expires_at" doc:"When it leaves the list unanswered."`

	Scope   string `json:"scope,omitempty" doc:"Of the answer."`
	Outcome string `json:"outcome,omitempty" doc:"What the answer changed, in plain words."`
}

// OfferedFile is a file of a guest that an agent wants the owner to have.
type OfferedFile struct {
	Path    string `json:"path" doc:"In the guest, as the agent wrote it."`
	Name    string `json:"name" doc:"What it is saved as, with a number added if that is taken."`
	Size    int64  `json:"size" doc:"In bytes. If it changes, nothing is saved."`
	Warning string `json:"warning,omitempty" doc:"Set if a file of this name can run by itself."`
}

// ApprovalList is the answer to GET /v1/approvals: those pending, oldest first.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
}

// ApprovalRequest is how an agent asks for more: the body of POST S/approvals.
type ApprovalRequest struct {
	Kind    string   `json:"kind" doc:"host, folder, secret, image, takeover or files."`
	Subject string   `json:"subject,omitempty" doc:"A host or URL, which folder, or a secret's name."`
	Reason  string   `json:"reason,omitempty" doc:"Why, for the owner to read."`
	Paths   []string `json:"paths,omitempty" doc:"For files, in place of a subject: those to offer."`
}

// Answer is the body of POST /v1/approvals/{id}.
type Answer struct {
	Allow      bool    `json:"allow"`
	Scope      string  `json:"scope,omitempty" doc:"once, sandbox or always; sandbox if left out, and once for a takeover."`
	Subdomains bool    `json:"subdomains,omitempty" doc:"For a host: cover its site and every name below it."`
	Folder     *Folder `json:"folder,omitempty" doc:"For a folder: the one that the owner chose. A yes needs it."`
	SaveTo     string  `json:"save_to,omitempty" doc:"For files: the folder on this computer to save them in. A yes needs it."`
}

// Answered is an approval after its answer.
type Answered struct {
	Approval
	Settled []string `json:"settled" doc:"The IDs of other approvals that the answer covered."`
}
