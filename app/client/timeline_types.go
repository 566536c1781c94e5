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
}
