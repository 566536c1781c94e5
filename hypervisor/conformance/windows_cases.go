package conformance

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"
	"time"

	"belljar/guest/wire"
	"belljar/hypervisor"
)

// onWindows runs a case for a Windows guest in the place of the one for any other.
func onWindows(windows, other func(context.Context, *rig) error) func(context.Context, *rig) error {
	return func(ctx context.Context, r *rig) error {
		if err := r.ensure(ctx); err != nil {
			return err
		}
		if r.spec.OS == hypervisor.Windows {
			return windows(ctx, r)
		}
		return other(ctx, r)
	}
}

func runsInProfile(ctx context.Context, r *rig) error {
	return r.prints(ctx, wire.Exec{Command: `if /i "%CD%"=="%USERPROFILE%" echo home`}, "home")
}

func reportsNoAdapter(ctx context.Context, r *rig) error {
	var names []string
	if err := r.ask(ctx, wire.OpAdapters, nil, &names); err != nil || len(names) == 0 {
		return err
	}
	return fmt.Errorf("it has %.200q", names)
}

func agentIsReadOnly(ctx context.Context, r *rig) error {
	if r.spec.Root != "" {
		return skip("it needs a Linux guest")
	}
	const folder = `C:\belljar\in`
	if err := r.ask(ctx, wire.OpStat, wire.Path{Path: folder}, nil); err != nil {
		return err
	}
	if r.put(ctx, folder+`\written`, []byte("x")) == nil {
		return errors.New("the agent's folder can be written")
	}
	return boots(ctx, r)
}

// carriesFile is large enough for its time to say how fast the stream is.
func carriesFile(ctx context.Context, r *rig) error {
	sent, got := make([]byte, 20<<20), make([]byte, 20<<20)
	_, _ = rand.Read(sent)
	if err := r.put(ctx, "random", sent); err != nil {
		return err
	}
	stream, err := r.call(ctx, wire.OpRead, wire.Read{Path: "random", Length: -1})
	if err == nil {
		_, err = io.ReadFull(stream, got)
	}
	if err == nil && !bytes.Equal(got, sent) {
		return errors.New("other bytes came back")
	}
	return err
}

func (r *rig) put(ctx context.Context, path string, content []byte) error {
	stream, err := r.call(ctx, wire.OpWrite, wire.Path{Path: path})
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(content, wire.MaxChunk) {
		err = errors.Join(err, wire.WriteFrame(stream, wire.FrameData, chunk))
	}
	return errors.Join(err, wire.WriteFrame(stream, wire.FrameEnd, nil), wire.ReadResponse(stream, wire.MaxChunk, nil))
}

func answersOften(ctx context.Context, r *rig) error {
	for range 1000 {
		if err := r.ask(ctx, wire.OpPing, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

func pointsExactly(ctx context.Context, r *rig) error {
	stream, err := r.call(ctx, wire.OpScreen, nil)
	if err != nil {
		return err
	}
	first, err := readScreen(stream)
	right, bottom := first[wire.FrameScreenSize].Width-1, first[wire.FrameScreenSize].Height-1
	for _, want := range []image.Point{{0, 0}, {right, 0}, {0, bottom}, {right, bottom}, {right / 2, bottom / 2}, {1, 1}, {right - 1, bottom - 1}} {
		if err = errors.Join(err, r.ask(ctx, wire.OpInput, []wire.Input{{Kind: wire.InputMove, X: want.X, Y: want.Y}}, nil)); err != nil {
			return err
		}
		err = eventually(ctx, func() error {
			boxes, err := readScreen(stream)
			if got := boxes[wire.FrameSynced].Rect().Min; err == nil && got != want {
				return fmt.Errorf("it was sent to %v and is at %v", want, got)
			}
			return err
		})
	}
	return err
}

// readScreen asks for what has changed, and returns the last box of each kind.
func readScreen(stream io.ReadWriter) (map[wire.FrameKind]wire.Box, error) {
	boxes := map[wire.FrameKind]wire.Box{}
	_, err := stream.Write([]byte{0})
	for kind := wire.FrameKind(0); err == nil && kind != wire.FrameSynced; {
		var payload []byte
		if kind, payload, err = wire.ReadFrame(stream, wire.MaxMessage); err == nil {
			boxes[kind], _, err = wire.ParseScreenFrame(kind, payload)
		}
	}
	return boxes, err
}

func typesIntoNotepad(ctx context.Context, r *rig) error {
	const text, control = "Déjà vu, Łódź, 京都 🙂\n<a href=\"~\">^`", 0xffe3
	err := r.ask(ctx, wire.OpOpen, wire.Open{Target: "editor"}, nil)
	if failure, ok := errors.AsType[*wire.Error](err); ok && failure.Kind == wire.NotFound {
		return skip("this Windows has no Notepad")
	}
	if err = errors.Join(err, eventually(ctx, func() error {
		var list []wire.Window
		if err := r.ask(ctx, wire.OpWindows, nil, &list); err != nil || slices.ContainsFunc(list, func(w wire.Window) bool { return w.Focused }) {
			return err
		}
		return errors.New("no window has the focus")
	})); err != nil {
		return err
	}
	steps := []wire.Input{{Kind: wire.InputText, Text: text}, {Kind: wire.InputKey, Keysym: control, Down: true}}
	for _, letter := range "ac" { // Select all, and copy.
		steps = append(steps, wire.Input{Kind: wire.InputKey, Keysym: uint32(letter), Down: true}, wire.Input{Kind: wire.InputKey, Keysym: uint32(letter)})
	}
	if err := r.ask(ctx, wire.OpInput, append(steps, wire.Input{Kind: wire.InputSync}, wire.Input{Kind: wire.InputRelease}), nil); err != nil {
		return err
	}
	return eventually(ctx, func() error {
		var got wire.Text
		if err := r.ask(ctx, wire.OpClipboard, wire.Limit{Bytes: 4096}, &got); err != nil || strings.ReplaceAll(got.Text, "\r\n", "\n") == text {
			return err
		}
		return fmt.Errorf("%q was typed and %.200q read back", text, got.Text)
	})
}

// eventually allows for a guest that acts on input a little later.
func eventually(ctx context.Context, check func() error) error {
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return err
		}
	}
}
