package client

// The subprotocols of the viewer's WebSockets. A browser cannot set their
// headers, so it also offers TicketProtocol followed by its ticket or key.
const (
	ViewerStateProtocol  = "belljar.viewer" // GET S/viewer/state: each text message is a ViewerMessage
	ViewerScreenProtocol = "belljar.rfb"    // GET S/viewer/screen: RFB 3.8 in binary messages
	ViewerSoundProtocol  = "belljar.sound"  // GET S/viewer/sound: 48 kHz stereo of 16 bits in binary messages
	TicketProtocol       = "belljar.ticket."
)

// ViewerGrants is what the holder of a viewer link may do.
type ViewerGrants struct {
	ViewOnly  bool `json:"view_only"`
	Clipboard bool `json:"clipboard"`
	Files     bool `json:"files"`
	Terminal  bool `json:"terminal"`
	Owner     bool `json:"owner"`
}

// ViewerSession is one open viewer: the answer to POST S/viewer/sessions,
// which takes a link's ticket as its bearer token.
type ViewerSession struct {
	Key    string       `json:"key" doc:"Works as the ticket does, and past its expiry while the viewer stays open."`
	Grants ViewerGrants `json:"grants"`
}

// ViewerState is the part of a Sandbox that a viewer may know.
type ViewerState struct {
	Name             string    `json:"name"`
	Phase            Phase     `json:"phase"`
	Suspended        bool      `json:"suspended"`
	Progress         *Progress `json:"progress,omitempty"`
	StopReason       string    `json:"stop_reason,omitempty"`
	Failed           bool      `json:"failed"`
	Accelerator      string    `json:"accelerator"`
	HardwareIsolated bool      `json:"hardware_isolated"`
	Screen           Screen    `json:"screen"`
	TakenOver        bool      `json:"taken_over" doc:"The owner is driving. A link that an agent made sees and does nothing until it ends."`
	ShutOut          bool      `json:"shut_out" doc:"That keeps this viewer from the sandbox."`
	Record           bool      `json:"record" doc:"GET S/recording has something to give."`
	OS               string    `json:"os,omitempty"`
	Headless         bool      `json:"headless,omitempty" doc:"It runs, and has no desktop."`
	Deleted          bool      `json:"deleted,omitempty" doc:"Only its timeline is left."`
}

// The types of ViewerMessage. There may be more.
const (
	ViewerStateChanged = "state"    // State; always the first
	ViewerPointer      = "pointer"  // At: the pointer moved
	ViewerClick        = "click"    // At: a batch of actions pressed a button
	ViewerTimeline     = "timeline" // Seq: the timeline's newest entry; only with the owner grant
	ViewerTask         = "task"     // Task: the newest, with the steps that changed; only with the owner grant
	ViewerEnd          = "end"      // Error: why this viewer cannot come back
)

// ViewerMessage is one item of a viewer's state stream.
type ViewerMessage struct {
	Type  string       `json:"type"`
	State *ViewerState `json:"state,omitempty"`
	At    *Point       `json:"at,omitempty"`
	Seq   int64        `json:"seq,omitempty"`
	Task  *Task        `json:"task,omitempty"`
	Error *StreamError `json:"error,omitempty"`
}
