package macos

import (
	"errors"
	"image"
	"image/png"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"belljar/guest/wire"
)

func (s *scene) awaitNote(t *testing.T, want string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !strings.Contains(s.take(), want); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("no %q", want)
		}
	}
}

func TestInput(t *testing.T) {
	move := func(x, y int) wire.Input { return wire.Input{Kind: wire.InputMove, X: x, Y: y} }
	key := func(sym uint32, down bool) wire.Input {
		return wire.Input{Kind: wire.InputKey, Keysym: sym, Down: down}
	}
	down, up := wire.Input{Kind: wire.InputButton, Button: wire.Left, Down: true}, wire.Input{Kind: wire.InputButton, Button: wire.Left}
	for want, steps := range map[string][]wire.Input{
		"mouse 5 at {5.25 2.75} ×0; mouse 5 at {19.75 0.25} ×0":                 {move(10, 5), move(99, -1)},
		"mouse 1 at {3.5 2} ×1; mouse 2 at {3.5 2} ×1; mouse 1 at {3.5 2} ×2":   {down, up, down},
		"mouse 1 at {3.5 2} ×1; mouse 6 at {15.25 2.25} ×1; mouse 2 at {15.25 ": {down, move(30, 4), {Kind: wire.InputRelease}},
		"scroll -3 6": {{Kind: wire.InputScroll, X: 1, Y: -2}},
		"down 55 10 []; down 8 10 []; up 8 10 []; up 55 0 []":                    {key(0xffeb, true), key('c', true), key('c', false), key(0xffeb, false)},
		"down 24 2 []; down 123 a0 []; down 111 80 []; down 0 0 [e9]":            {key('+', true), key(0xff51, true), key(0xffc9, true), key(0xe9, true)},
		"down 0 2 [41]; up 0 0 [41]; down 0 0 [d83d de00]; up 0 0 [d83d de00]; ": {{Kind: wire.InputText, Text: "A😀\n"}},
		"down 49 0 [20]; up 49 0 [20]; down 50 2 [7e]; up 50 0 [7e]; down 36 0":  {{Kind: wire.InputText, Text: " ~\n"}},
	} {
		s := newScene(t)
		s.logIn(t)
		err := s.Input(t.Context(), steps)
		if got := s.take(); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("want %s\n got %s, %v", want, got, err)
		}
	}

	s := newScene(t)
	s.logIn(t)
	wantError(t, s.Input(t.Context(), []wire.Input{{Kind: wire.InputText, Text: "a\x07"}}), "U+0007")
	wantError(t, s.Input(t.Context(), []wire.Input{key(0xffe3, true), key(0xe9, true)}), "shortcut")
	s.hangUp()
	s.awaitNote(t, "up 59")
}

func (s *scene) screenshot(t *testing.T) (frames map[wire.FrameKind]wire.Box, first string, err error) {
	call, err := s.Begin(t.Context(), wire.OpScreen, nil, nil)
	if err != nil {
		return nil, "", err
	}
	defer call.Close()
	_, err = call.Write([]byte{0})
	frames = map[wire.FrameKind]wire.Box{}
	for kind := wire.FrameKind(0); err == nil && kind != wire.FrameSynced; {
		var payload, pixels []byte
		if kind, payload, err = wire.ReadFrame(call, wire.MaxMessage); err == nil {
			frames[kind], pixels, err = wire.ParseScreenFrame(kind, payload)
		}
		if kind == wire.FramePixels {
			first = string(pixels[:3])
		}
	}
	return frames, first, err
}

func TestTheScreenIsInPixelsWhicheverWayItIsRead(t *testing.T) {
	for _, byTool := range []bool{false, true} {
		s := newScene(t)
		s.noCapture, s.program = byTool, func(_ string, argv []string) (string, error) {
			picture := image.NewRGBA(image.Rect(0, 0, 40, 20))
			copy(picture.Pix, "RGB\xff")
			file, err := os.Create(argv[len(argv)-1])
			return "", errors.Join(err, png.Encode(file, picture), file.Close())
		}
		s.logIn(t)
		frames, first, err := s.screenshot(t)
		if err != nil || first != "BGR" || frames[wire.FramePixels] != (wire.Box{Width: 40, Height: 20}) || frames[wire.FrameSynced] != (wire.Box{X: 7, Y: 4}) {
			t.Errorf("by the tool %v: %v, %q, %v", byTool, frames, first, err)
		}
	}
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	s := newScene(t)
	s.granted = Permissions{}
	s.logIn(t)
	_, _, err := s.screenshot(t)
	wantError(t, err, "Screen & System Audio Recording")
	wantError(t, s.Await(t.Context(), wire.StageDesktop), "Screen & System Audio Recording")
	wantError(t, s.Input(t.Context(), []wire.Input{{Kind: wire.InputMove}}), "Accessibility")
	if err := s.AskMacPermissions(t.Context()); err != nil || s.take() != "ask" {
		t.Errorf("asking: %v", err)
	}
	if status, err := s.MacStatus(t.Context()); err != nil || status != (wire.MacStatus{OSVersion: "15.1", Desktop: true, Screen: true, Input: true}) {
		t.Errorf("once granted: %v, %v", status, err)
	}
	s.awaitNote(t, "restart")
}

func TestWindowsClipboardAndOpen(t *testing.T) {
	s, ctx := newScene(t), t.Context()
	s.logIn(t)
	list, err := s.Windows(ctx)
	if want := []wire.Window{{ID: 8, Title: "minimised"}, {ID: 7, Title: "Résumé", X: -3, Y: 4, Width: 20, Height: 10, Focused: true}}; !slices.Equal(list, want) {
		t.Errorf("windows: %v, %v", list, err)
	}
	err = errors.Join(
		s.Await(ctx, wire.StageDesktop),
		s.ChangeWindow(ctx, wire.WindowChange{ID: 7, Action: wire.WindowMove, X: 10, Y: 6}),
		s.ChangeWindow(ctx, wire.WindowChange{ID: 8, Action: wire.WindowFocus}),
		s.Open(ctx, " example.test/a "), s.Open(ctx, "Editor"), s.Link.SetClipboard(ctx, "né 😀"))
	want := "move {5 3}; minimized false; raise; /usr/bin/open -a Safari -u https://example.test/a; /usr/bin/open -a TextEdit"
	if got := s.take(); err != nil || got != want {
		t.Errorf("%s, %v", got, err)
	}
	wantError(t, s.ChangeWindow(ctx, wire.WindowChange{ID: 9, Action: wire.WindowFocus}), "no window")
	wantError(t, s.ChangeWindow(ctx, wire.WindowChange{ID: 7, Action: wire.WindowClose}), "did not close")
	if text, err := s.Link.Clipboard(ctx, 100); text != "né 😀" {
		t.Errorf("clipboard: %q, %v", text, err)
	}
	_, err = s.Link.Clipboard(ctx, 3)
	wantError(t, err, "more than")
}

func TestTheDaemonOutlivesTheDesktop(t *testing.T) {
	s := newScene(t)
	if status, err := s.MacStatus(t.Context()); err != nil || status != (wire.MacStatus{OSVersion: "15.1"}) {
		t.Errorf("before the login: %v, %v", status, err)
	}
	_, err := s.Windows(t.Context())
	wantError(t, err, "not logged")
	_ = s.logIn(t).Close()
	for s.daemon.desktop.Load() != nil {
		time.Sleep(time.Millisecond)
	}
	s.logIn(t)
	if _, err := s.Windows(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTheDesktopsSocketServesNothing(t *testing.T) {
	s := newScene(t)
	ours, theirs := net.Pipe()
	go s.daemon.Adopt(ours)
	session, err := wire.Multiplex(theirs, false)
	if err != nil {
		t.Fatal(err)
	}
	if call, err := session.Open(); err == nil && wire.WriteRequest(call, wire.OpMacProvision, wire.MacProvision{AdminPassword: "mine"}) == nil {
		if wire.ReadResponse(call, wire.MaxMessage, nil) == nil {
			t.Error("the call was answered")
		}
	}
	<-session.CloseChan()
	if ran := s.take(); ran != "" {
		t.Errorf("it ran %s", ran)
	}
}

func TestARenewedSecretHoldsOnTheNextStream(t *testing.T) {
	s := newScene(t)
	if err := s.Renew(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Connect(t.Context()); err != nil {
		t.Fatal(err)
	}
}
