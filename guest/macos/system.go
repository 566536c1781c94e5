// Package macos is the agent of a macOS guest, less its calls to the OS. The agent
// is two processes. A Daemon, which is root's, has the stream to the host. It hands
// what needs the screen to a Desktop in the user's session, which can only answer.
package macos

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
)

// Quartz is the window server. Positions and sizes are in points, from the top left.
type Quartz interface {
	Permissions() Permissions
	// AskPermissions has macOS list the agent in its settings, and prompt.
	AskPermissions()
	Screen() Geometry
	// Capture draws the screen as rows of B, G, R and A, and reports whether it could.
	Capture(pixels []byte, width, height int) bool
	Pointer() Point

	PostMouse(MouseEvent)
	PostScroll(left, up int32, flags Flags)
	PostKey(KeyEvent)

	// WindowList is CGWindowListCopyWindowInfo, front to back, as a binary property list.
	WindowList() []byte
	// WithWindow reports whether an app lists a window, and if so calls use with it.
	WithWindow(pid int32, id uint32, use func(Window)) bool

	// Clipboard is its text, as UTF-8.
	Clipboard() []byte
	SetClipboard([]byte) bool
}

// Window is a window's accessibility element. Each method reports whether the app went along.
type Window interface {
	Move(Point) bool
	Resize(Point) bool
	SetMinimized(bool) bool
	Raise() bool
	Close() bool
}

// Permissions are what macOS lets the agent do.
type Permissions struct{ Screen, Input bool }

// Point is a CGPoint or a CGSize.
type Point struct{ X, Y float64 }

// Geometry is the size of the screen. On Retina, a point is more than one pixel.
type Geometry struct {
	Width, Height int
	Points        Point
}

// Flags are CGEventFlags.
type Flags uint64

// MouseEvent has a CGEventType and a CGMouseButton.
type MouseEvent struct {
	Type, Button uint32
	At           Point
	Clicks       int64
	Flags        Flags
}

// KeyEvent has a virtual key code. Text, if set, is what the key types.
type KeyEvent struct {
	Code  uint16
	Down  bool
	Flags Flags
	Text  []uint16
}

// Runner runs one of macOS's own programs, and returns what it printed.
type Runner func(ctx context.Context, stdin string, argv ...string) (string, error)

// Run is the real Runner.
func Run(ctx context.Context, stdin string, argv ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &complaint
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", argv[0], err, bytes.TrimSpace(complaint.Bytes()))
	}
	return strings.TrimSpace(string(out)), err
}
