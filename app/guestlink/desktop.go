package guestlink

import (
	"context"
	"fmt"

	"belljar/guest/wire"
)

// windowsAnswer caps the list of windows.
const windowsAnswer = 8 << 20

// Input plays the steps in order. If it fails, keys and buttons may be down.
func (l *Link) Input(ctx context.Context, steps []wire.Input) error {
	return l.do(ctx, wire.OpInput, steps, nil, shortAnswer)
}

// Windows lists the top-level windows, from the bottom up.
func (l *Link) Windows(ctx context.Context) ([]wire.Window, error) {
	var windows bounded[wire.Window]
	windows.max = wire.MaxWindows
	err := l.do(ctx, wire.OpWindows, nil, &windows, windowsAnswer)
	return windows.items, err
}

// ChangeWindow returns once the change has been made.
func (l *Link) ChangeWindow(ctx context.Context, change wire.WindowChange) error {
	return l.do(ctx, wire.OpWindow, change, nil, shortAnswer)
}

// Open starts the app for a URL, a file or an app's name.
func (l *Link) Open(ctx context.Context, target string) error {
	return l.do(ctx, wire.OpOpen, wire.Open{Target: target}, nil, shortAnswer)
}

// Clipboard returns the clipboard's text, unless it is longer than maxBytes.
func (l *Link) Clipboard(ctx context.Context, maxBytes int64) (string, error) {
	const escaped = len(`\u0000`)
	var text wire.Text
	if err := l.do(ctx, wire.OpClipboard, wire.Limit{Bytes: maxBytes}, &text, escaped*int(maxBytes)+shortAnswer); err != nil {
		return "", err
	}
	if int64(len(text.Text)) > maxBytes {
		return "", l.Violated(fmt.Errorf("%w: too much clipboard text", wire.ErrProtocol))
	}
	return text.Text, nil
}

// SetClipboard replaces the clipboard's content.
func (l *Link) SetClipboard(ctx context.Context, text string) error {
	return l.do(ctx, wire.OpSetClipboard, wire.Text{Text: text}, nil, shortAnswer)
}
