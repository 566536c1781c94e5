package settings

import (
	"strings"

	"belljar/app/fault"
)

// Every cap on size, count and retention. A row here is also a setting, an
// entry of GET /v1/limits and a row of docs/settings.md.
var (
	RequestBytes      = limit("request_bytes", 8<<20, "Size of a JSON request body.")
	RequestStallS     = limit("request_stall_s", 30, "Seconds in which a JSON body must arrive, and that an upload may pause.")
	ResponseStallS    = limit("response_stall_s", 600, "Seconds that a client may leave an answer unread.")
	HeaderBytes       = limit("header_bytes", 64<<10, "Size of a request's URL and headers. Read when the daemon starts.")
	Sandboxes         = limit("sandboxes", 256, "Sandboxes in all, stopped ones included.")
	SandboxesPerToken = limit("sandboxes_per_token", 16, "Sandboxes made with one agent token, stopped ones included.")
	CPUs              = limit("cpus", 64, "Processors of one sandbox.")
	ScreenSide        = limit("screen_side", 4096, "Width or height of a screen, in pixels.")
	Labels            = limit("labels", 64, "Labels on one sandbox.")
	LabelBytes        = limit("label_bytes", 512, "Size of one label, key and value together, or of an Idempotency-Key.")
	EnvBytes          = limit("env_bytes", 64<<10, "Size of a sandbox's `env`, names and values together.")
	QueueS            = limit("queue_s", 3600, "Seconds that a create may wait for capacity.")
	Tokens            = limit("tokens", 256, "Agent tokens.")
	OpenCalls         = limit("open_calls", 256, "Calls and streams that one agent token and its viewer links have open at once.")
	GuestCalls        = limit("guest_calls", 128, "Commands, terminals and transfers open in one sandbox, from its next boot.")
	EventsKept        = limit("events_kept", 1000, "Events kept for clients that reconnect with Last-Event-ID.")
	LogFileMB         = limit("log_file_mb", 10, "Size in MiB at which the log is rotated. Read when the daemon starts.")
	LogFiles          = limit("log_files", 5, "Rotated logs kept. Read when the daemon starts.")
)

// The caps on using a sandbox.
var (
	BatchActions    = limit("batch_actions", 256, "Actions in one batch.")
	TypeChars       = limit("type_chars", 100_000, "Characters in one `type` action.")
	ChordKeys       = limit("chord_keys", 16, "Keys in one chord or `hold`.")
	ActionRepeat    = limit("action_repeat", 500, "A click's `count`, a key's `repeat`, and a scroll's notches on each axis.")
	DragPoints      = limit("drag_points", 1000, "Points in a drag's `path`.")
	WaitMS          = limit("wait_ms", 300_000, "Milliseconds of one `wait` action, and of a screenshot's `settle_ms` and `timeout_ms`.")
	CommandBytes    = limit("command_bytes", 120<<10, "Size of a command with its arguments and `env`, or of an `open` target.")
	OutputBytes     = limit("output_bytes", 1<<20, "Bytes kept of each of a command's stdout and stderr, unless it is streamed.")
	Processes       = limit("processes", 64, "Background commands of one sandbox. The oldest that has ended makes room.")
	TerminalSide    = limit("terminal_side", 2000, "Columns or rows of a terminal.")
	TerminalMessage = limit("terminal_message_bytes", 1<<20, "Size of one WebSocket message to a terminal.")
	PathBytes       = limit("path_bytes", 4095, "Size of a path in a guest.")
	FileMB          = limit("file_mb", 64<<10, "Size in MiB of a file put into or read from a guest.")
	DirEntries      = limit("dir_entries", 10_000, "Entries in the listing of a folder.")
	ClipboardBytes  = limit("clipboard_bytes", 4<<20, "Size of the clipboard's text.")
)

// The caps on viewers.
var (
	ViewerLinks    = limit("viewer_links", 64, "Viewer links in use that one token has made for one sandbox.")
	ViewersPerLink = limit("viewers_per_link", 16, "Viewers open on one link.")
)

// Limit is a setting that caps a size, a count or a retention.
type Limit struct{ Option[int] }

// Limits lists every limit, in the order of the table.
var Limits []Limit

const limitPrefix = "limits."

// maxLimit keeps any limit safe to use as a count of seconds or as an int32.
const maxLimit = 1<<31 - 1

func limit(name string, value int, meaning string) Limit {
	l := Limit{define(limitPrefix+name, value, meaning, between(1, maxLimit))}
	Limits = append(Limits, l)
	return l
}

// Name is the limit's key without its table.
func (l Limit) Name() string { return strings.TrimPrefix(l.Key, limitPrefix) }

// Check returns Exceeded if n is over the limit.
func (l Limit) Check(c *Config, what string, n int) error {
	if n <= l.In(c) {
		return nil
	}
	return l.Exceeded(c, what)
}

// Exceeded is the too_large error that names the limit. what starts a sentence,
// as in "The text" or "The number of actions".
func (l Limit) Exceeded(c *Config, what string) *fault.Error {
	return l.Refusal(c, fault.TooLarge, what)
}

// Refusal is like Exceeded, with another code.
func (l Limit) Refusal(c *Config, code fault.Code, what string) *fault.Error {
	return fault.New(code, "%s is over the limit of %d (%s).", what, l.In(c), l.Key).
		WithHint("The owner can raise it with `belljar config set %s N`.", l.Key)
}
