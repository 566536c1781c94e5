package client

import "time"

// Point is a pixel of the full-size screenshot. It is also the answer to
// GET S/cursor.
type Point struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// The types of Action, each with the fields that it takes. Any other field is
// an error.
const (
	ActionMove      = "move"       // X, Y
	ActionClick     = "click"      // X, Y or Element (default: the pointer), Button, Count, Hold
	ActionMouseDown = "mouse_down" // Button
	ActionMouseUp   = "mouse_up"   // Button
	ActionDrag      = "drag"       // Path, Button, Hold
	ActionScroll    = "scroll"     // X, Y (default: the pointer), DX, DY, Hold
	ActionType      = "type"       // Text
	ActionKey       = "key"        // Keys, Repeat
	ActionKeyDown   = "key_down"   // Key
	ActionKeyUp     = "key_up"     // Key
	ActionWait      = "wait"       // MS
	ActionOpen      = "open"       // Target
)

// Action is one use of the mouse or keyboard. Type says which fields count.
type Action struct {
	Type   string   `json:"type" doc:"move, click, mouse_down, mouse_up, drag, scroll, type, key, key_down, key_up, wait or open."`
	X      *int     `json:"x,omitempty" doc:"In pixels of the full-size screenshot."`
	Y      *int     `json:"y,omitempty"`
	Button string   `json:"button,omitempty" doc:"left (the default), middle, right, back or forward."`
	Count  int      `json:"count,omitempty" doc:"2 is a double click; 1 if left out."`
	Hold   []string `json:"hold,omitempty" doc:"Keys to hold meanwhile, such as shift."`
	Path   []Point  `json:"path,omitempty" doc:"Two points or more: where to press, pass and let go."`
	DX     int      `json:"dx,omitempty" doc:"Notches to the right."`
	DY     int      `json:"dy,omitempty" doc:"Notches down."`
	Text   string   `json:"text,omitempty"`
	Keys   string   `json:"keys,omitempty" doc:"A key or a chord, such as ctrl+shift+t."`
	Repeat int      `json:"repeat,omitempty" doc:"1 if left out."`
	Key    string   `json:"key,omitempty"`
	MS     int      `json:"ms,omitempty"`
	Target string   `json:"target,omitempty" doc:"A URL, a file or an app."`

	Element string `json:"element,omitempty" doc:"For a click, in place of x and y: an id from the list of elements."`
}

// At returns a copy of the action with X and Y set.
func (a Action) At(x, y int) Action {
	a.X, a.Y = &x, &y
	return a
}

// ActionsRequest is the body of POST S/actions. No other batch runs between
// its first action and its screenshot.
type ActionsRequest struct {
	Actions []Action `json:"actions" required:"false"`
	// Screenshot, if set, is taken afterwards, even if an action failed.
	Screenshot *ScreenshotOptions `json:"screenshot,omitempty"`
}

// ActionsResponse answers, with status 200, a batch that passed its checks.
type ActionsResponse struct {
	// Results has an item for each action that was tried. If one failed, it is the last.
	Results    []ActionResult `json:"results"`
	Screenshot *Screenshot    `json:"screenshot,omitempty"`
}

// ActionResult says how one action went.
type ActionResult struct {
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty" doc:"Why it failed, in plain words."`
	Code  string `json:"code,omitempty" doc:"The error's stable code."`
}

// ScreenshotOptions say how to take a screenshot. GET S/screenshot takes them
// as query parameters of the same names.
type ScreenshotOptions struct {
	Format    string  `json:"format,omitempty" doc:"png (the default) or jpeg."`
	Quality   int     `json:"quality,omitempty" doc:"1 to 100, for jpeg."`
	Region    string  `json:"region,omitempty" doc:"x,y,w,h in pixels of the full-size screenshot."`
	Scale     float64 `json:"scale,omitempty" doc:"0.5 halves each side; 1 if left out."`
	Cursor    bool    `json:"cursor,omitempty" doc:"Draw the pointer."`
	SettleMS  *int    `json:"settle_ms,omitempty" doc:"Wait until the screen has been quiet this long: 100 after actions, otherwise 0."`
	TimeoutMS *int    `json:"timeout_ms,omitempty" doc:"The longest wait for quiet; 2000 if left out."`
}

// Screenshot is a picture of the screen. GET S/screenshot answers with Data
// alone, as image/png or image/jpeg, and puts the rest in headers.
type Screenshot struct {
	Data    []byte `json:"data"`
	Format  string `json:"format"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	Settled bool   `json:"settled" doc:"False if the screen still changed at the time-out."`
}

// The headers of the answer to GET S/screenshot.
const (
	HeaderSettled = "Belljar-Settled" // "true" or "false"
	HeaderWidth   = "Belljar-Width"
	HeaderHeight  = "Belljar-Height"
)

// Window is a top-level window. Its box is the content, without decorations.
type Window struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	X       int    `json:"x"`
	Y       int    `json:"y"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	Focused bool   `json:"focused"`
}

// WindowList is the answer to GET S/windows.
type WindowList struct {
	Windows []Window `json:"windows"`
}

// The actions of a WindowRequest.
const (
	WindowFocus    = "focus"
	WindowMove     = "move"   // X, Y
	WindowResize   = "resize" // Width, Height
	WindowMaximize = "maximize"
	WindowMinimize = "minimize"
	WindowClose    = "close"
)

// WindowRequest is the body of POST S/windows/{id}, which answers 204.
type WindowRequest struct {
	Action string `json:"action" doc:"focus, move, resize, maximize, minimize or close."`
	X      *int   `json:"x,omitempty"`
	Y      *int   `json:"y,omitempty"`
	Width  int    `json:"width,omitempty"`
	Height int    `json:"height,omitempty"`
}

// The encodings of a command's input and output.
const (
	EncodingText   = "text" // UTF-8; other bytes of output become U+FFFD
	EncodingBase64 = "base64"
)

// ExecRequest is the body of POST S/exec. The answer has status 200 and is an
// ExecResult; with Background, an ExecStarted; and with the header
// "Accept: text/event-stream", a stream of the ExecEvent types.
type ExecRequest struct {
	Command    string            `json:"command,omitempty" doc:"A shell command. Give this or argv."`
	Argv       []string          `json:"argv,omitempty" doc:"A program and its arguments, with no shell."`
	Cwd        string            `json:"cwd,omitempty" doc:"The desktop user's home if left out."`
	Env        map[string]string `json:"env,omitempty"`
	Stdin      string            `json:"stdin,omitempty"`
	TimeoutS   *float64          `json:"timeout_s,omitempty" doc:"0 is none. If left out, 120, or none in the background."`
	Encoding   string            `json:"encoding,omitempty" doc:"text (the default) or base64, for stdin, stdout and stderr."`
	Background bool              `json:"background,omitempty" doc:"Answer at once with the id of a process."`
	Root       bool              `json:"root,omitempty" doc:"Owner only."`
}

// ExecResult is how a command ended and what it wrote.
type ExecResult struct {
	ExitCode  int    `json:"exit_code" doc:"128 plus its number if a signal ended it."`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	TimedOut  bool   `json:"timed_out"`
	Truncated bool   `json:"truncated" doc:"Only the start of the output is here."`
}

// ExecStarted names a background command, for GET and DELETE S/processes/{id}.
type ExecStarted struct {
	ID string `json:"id"`
}

// The names of the server-sent events of a streamed command. Each event's data
// is one line of JSON. The last is ExecEventExit or ExecEventError. Streamed
// output has no cap, and closing the stream ends the command. A command that
// cannot start gets an ordinary error answer instead of a stream.
const (
	ExecEventStdout = "stdout" // ExecOutput
	ExecEventStderr = "stderr" // ExecOutput
	ExecEventExit   = "exit"   // ExecExit
	ExecEventError  = "error"  // StreamError
)

// ExecOutput is a piece of output. As text, it never ends in mid-character; as
// base64, each piece is decoded by itself.
type ExecOutput struct {
	Data string `json:"data"`
}

// ExecExit is how a streamed command ended.
type ExecExit struct {
	ExitCode int  `json:"exit_code"`
	TimedOut bool `json:"timed_out"`
}

// StreamError is a failure after a stream began, with the fields of an error answer.
type StreamError struct {
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
}

// Process is a background command: the answer to GET S/processes/{id}, which
// takes the query parameter "encoding". DELETE ends it and answers 204.
type Process struct {
	ID        string `json:"id"`
	Running   bool   `json:"running"`
	ExitCode  *int   `json:"exit_code,omitempty" doc:"Once it has ended."`
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	TimedOut  bool   `json:"timed_out"`
	Truncated bool   `json:"truncated" doc:"Only the end of the output is here."`
}

// TerminalProtocol is the subprotocol of the WebSocket at
// GET S/terminal?cols=80&rows=24. A client that offers any must offer this one.
// Binary messages are the terminal's bytes, both ways, and each text message
// is a TerminalMessage.
const TerminalProtocol = "belljar.terminal"

// The types of TerminalMessage. After exit or error, the daemon closes the socket.
const (
	TerminalResize = "resize" // to the daemon: Cols, Rows
	TerminalExit   = "exit"   // from the daemon: ExitCode
	TerminalError  = "error"  // from the daemon: Error
)

// TerminalMessage is a control message of a terminal.
type TerminalMessage struct {
	Type     string       `json:"type"`
	Cols     int          `json:"cols,omitempty"`
	Rows     int          `json:"rows,omitempty"`
	ExitCode *int         `json:"exit_code,omitempty"`
	Error    *StreamError `json:"error,omitempty"`
}

// Dir is the answer to GET S/dir?path=. Files themselves travel as raw bytes:
// GET S/files?path= answers 200, or 206 to a Range; PUT and DELETE answer 204,
// and DELETE needs recursive=true for a folder that is not empty.
type Dir struct {
	Path      string     `json:"path" doc:"The folder's absolute path."`
	Entries   []DirEntry `json:"entries" doc:"Sorted by name."`
	Truncated bool       `json:"truncated" doc:"It has more entries than the limit dir_entries."`
}

// DirEntry is one item of a folder.
type DirEntry struct {
	Name       string    `json:"name"`
	Type       string    `json:"type" doc:"file, dir, link or other."`
	Size       int64     `json:"size"`
	Mode       string    `json:"mode" doc:"Permissions in octal, such as 0644."`
	ModifiedAt time.Time `json:"modified_at"`
}

// Clipboard is the guest's clipboard: the answer to GET S/clipboard, and the
// body of PUT, which answers 204.
type Clipboard struct {
	Text string `json:"text"`
}
