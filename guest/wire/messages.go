// Package wire is the protocol between the daemon and the guest agent.
//
// A stream opens with a handshake and is then multiplexed with yamux. Each
// call takes one yamux stream: the caller sends a Request, the callee answers
// with a Response, and some calls go on with frames. The host must treat every
// value that it reads as hostile.
package wire

import (
	"encoding/json"
	"fmt"
)

// Op names a call.
type Op string

// The calls that the guest serves, each with its arguments and its result.
const (
	OpPing         Op = "ping"          // nothing → nothing
	OpConfigure    Op = "configure"     // Configure → nothing
	OpReady        Op = "ready"         // Stage → nothing, once it is reached
	OpShutdown     Op = "shutdown"      // nothing → nothing, then power goes off
	OpScreen       Op = "screen"        // KeptScreen → bool, then the screen protocol
	OpInput        Op = "input"         // []Input → nothing
	OpWindows      Op = "windows"       // nothing → []Window
	OpWindow       Op = "window"        // WindowChange → nothing
	OpOpen         Op = "open"          // Open → nothing
	OpClipboard    Op = "clipboard"     // Limit → Text
	OpSetClipboard Op = "set_clipboard" // Text → nothing
	OpExec         Op = "exec"          // Exec → nothing, then output frames and FrameExit
	OpSpawn        Op = "spawn"         // Exec → ProcessID
	OpProcess      Op = "process"       // ProcessQuery → Process
	OpKill         Op = "kill"          // ProcessID → nothing
	OpTerminal     Op = "terminal"      // Terminal → nothing, then frames both ways
	OpRead         Op = "read"          // Read → FileInfo, then the bytes
	OpWrite        Op = "write"         // Path → nothing, then data frames, FrameEnd and a Response
	OpStat         Op = "stat"          // Path → FileInfo
	OpRemove       Op = "remove"        // Remove → nothing
	OpList         Op = "list"          // List → Listing
	OpSink         Op = "sink"          // Limit → nothing, then the bytes and a Response
	OpSource       Op = "source"        // Limit → nothing, then the bytes
)

// Request opens a call.
type Request struct {
	Op   Op              `json:"op"`
	Args json.RawMessage `json:"args,omitempty"`
}

// Response answers a call.
type Response struct {
	Error  *Error          `json:"error,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
}

// ErrorKind sorts the failures of a call.
type ErrorKind string

// The kinds of Error.
const (
	Invalid     ErrorKind = "invalid"
	NotFound    ErrorKind = "not_found"
	Denied      ErrorKind = "denied"
	TooLarge    ErrorKind = "too_large"
	DiskFull    ErrorKind = "disk_full"
	Exhausted   ErrorKind = "exhausted" // no more processes or memory
	NotReady    ErrorKind = "not_ready"
	Unsupported ErrorKind = "unsupported"
	Failed      ErrorKind = "failed"
)

// Error is a failure that the other side reported.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

// Errorf returns an Error of the given kind.
func Errorf(kind ErrorKind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Boot is what the host tells the agent before there is a stream. A Linux
// guest finds it at BootFile in its initramfs.
type Boot struct {
	Secret []byte `json:"secret"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
	Image  Image  `json:"image,omitzero"`
	// Layers names the disks that lie over the root disk, the lowest first.
	Layers []string `json:"layers,omitempty"`
	// Builder makes it a machine that serves only the calls that build layers.
	Builder bool `json:"builder,omitempty"`
}

// Names in a Linux guest's initramfs.
const (
	BootFile = "boot.json"
	// ModuleDir holds a folder for each platform, with the kernel modules that
	// it needs, named so that they sort in the order of loading.
	ModuleDir = "modules"
)

// Configure sets the clock, and the environment of processes started later.
type Configure struct {
	UnixNano int64 `json:"unix_nano"`
	// Env replaces the earlier variables, unless it is nil.
	Env map[string]string `json:"env"`
}

// Stage is a step of start-up that can be waited for.
type Stage string

// The stages, in order.
const (
	StageDisplay Stage = "display"
	StageDesktop Stage = "desktop"
)

// InputKind says which fields of an Input count.
type InputKind string

// The kinds of Input.
const (
	InputMove    InputKind = "move"    // X, Y
	InputButton  InputKind = "button"  // Button, Down
	InputScroll  InputKind = "scroll"  // X, Y: notches, positive right and down
	InputKey     InputKind = "key"     // Keysym, Down, Exact
	InputText    InputKind = "text"    // Text, in which "\n" is Enter and "\t" is Tab
	InputPause   InputKind = "pause"   // MS
	InputSync    InputKind = "sync"    // waits until the focused app has read all earlier input
	InputRelease InputKind = "release" // lets go of every key and button
)

// Button is a mouse button.
type Button string

// The mouse buttons.
const (
	Left    Button = "left"
	Middle  Button = "middle"
	Right   Button = "right"
	Back    Button = "back"
	Forward Button = "forward"
)

// Input is one step of mouse or keyboard input.
type Input struct {
	Kind   InputKind `json:"kind"`
	X      int       `json:"x,omitempty"`
	Y      int       `json:"y,omitempty"`
	Button Button    `json:"button,omitempty"`
	Down   bool      `json:"down,omitempty"`
	// Keysym is an X11 keysym, on every guest OS. Shift is added for one that
	// needs it, such as "plus" or "A".
	Keysym uint32 `json:"keysym,omitempty"`
	// Exact asks for this very character, whatever the state of Shift and Caps
	// Lock, as RFB does. Without it they apply, as on a real keyboard.
	Exact bool   `json:"exact,omitempty"`
	Text  string `json:"text,omitempty"`
	MS    int    `json:"ms,omitempty"`
}

// MaxWindows is the most windows that are listed.
const MaxWindows = 1000

// Window is a top-level window. Its box is the content, without decorations.
type Window struct {
	ID      uint64 `json:"id"`
	Title   string `json:"title"`
	X       int    `json:"x"`
	Y       int    `json:"y"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	Focused bool   `json:"focused"`
}

// WindowAction is something done to a window.
type WindowAction string

// The window actions.
const (
	WindowFocus    WindowAction = "focus"
	WindowMove     WindowAction = "move"   // X, Y
	WindowResize   WindowAction = "resize" // Width, Height
	WindowMaximize WindowAction = "maximize"
	WindowMinimize WindowAction = "minimize"
	WindowClose    WindowAction = "close"
)

// WindowChange does one thing to a window.
type WindowChange struct {
	ID     uint64       `json:"id"`
	Action WindowAction `json:"action"`
	X      int          `json:"x,omitempty"`
	Y      int          `json:"y,omitempty"`
	Width  int          `json:"width,omitempty"`
	Height int          `json:"height,omitempty"`
}

// Open names a URL, a file or an app.
type Open struct {
	Target string `json:"target"`
}

// Text is the clipboard's content.
type Text struct {
	Text string `json:"text"`
}

// Limit is a number of bytes.
type Limit struct {
	Bytes int64 `json:"bytes"`
}

// Exec starts a process, from either Command or Argv.
type Exec struct {
	Command string            `json:"command,omitempty"`
	Argv    []string          `json:"argv,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Stdin   []byte            `json:"stdin,omitempty"`
	// TimeoutMS ends the process and all that it started. 0 is no limit.
	TimeoutMS int64 `json:"timeout_ms,omitempty"`
	Root      bool  `json:"root,omitempty"`
	// Owner exempts it from Freeze.
	Owner bool `json:"owner,omitempty"`
	// MaxOutput caps each of stdout and stderr; 0 is no cap. OpExec sends the
	// first bytes and drops the rest. OpSpawn keeps the last.
	MaxOutput int `json:"max_output,omitempty"`
	// MaxBackground is how many commands OpSpawn may remember, running or ended.
	MaxBackground int `json:"max_background,omitempty"`
	// ID, if set, is the one that OpSpawn gives the process, which is then never forgotten.
	ID string `json:"id,omitempty"`
}

// Exit is how a process ended. One that a signal ended has 128 plus its number.
type Exit struct {
	Code      int  `json:"code"`
	TimedOut  bool `json:"timed_out,omitempty"`
	Truncated bool `json:"truncated,omitempty"`
}

// ProcessID names a background process.
type ProcessID struct {
	ID string `json:"id"`
}

// ProcessQuery asks for a background process, with the last MaxOutput bytes of
// each output.
type ProcessQuery struct {
	ID        string `json:"id"`
	MaxOutput int    `json:"max_output"`
}

// Process is the state of a background process. While it runs, only
// Exit.Truncated counts.
type Process struct {
	Running bool   `json:"running"`
	Exit    Exit   `json:"exit"`
	Stdout  []byte `json:"stdout"`
	Stderr  []byte `json:"stderr"`
	// Left says that it has ended, but something that it started runs on.
	Left bool `json:"left,omitempty"`
}

// Size is a terminal's size in characters.
type Size struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// Path names a file. "~" and relative paths start at the desktop user's home.
type Path struct {
	Path string `json:"path"`
}

// Read asks for a regular file from Offset on: Length bytes, or if that is
// negative or too many, all that the file has.
type Read struct {
	Path   string `json:"path"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
}

// Span is the number of bytes that answer r for a file of the given size.
func (r Read) Span(size int64) int64 {
	rest := max(size-r.Offset, 0)
	if r.Length < 0 {
		return rest
	}
	return min(rest, r.Length)
}

// Remove deletes a file or an empty folder, or with Recursive any folder.
type Remove struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitempty"`
}

// List asks for at most Max entries of a folder.
type List struct {
	Path string `json:"path"`
	Max  int    `json:"max"`
}

// Listing is a folder's entries, sorted by name.
type Listing struct {
	Path      string     `json:"path"`
	Entries   []FileInfo `json:"entries"`
	Truncated bool       `json:"truncated,omitempty"`
}

// FileInfo describes a file.
type FileInfo struct {
	Name string `json:"name"`
	// Type is "file", "dir", "link" or "other".
	Type     string `json:"type"`
	Size     int64  `json:"size"`
	Mode     uint32 `json:"mode"`
	UnixNano int64  `json:"unix_nano"`
}
