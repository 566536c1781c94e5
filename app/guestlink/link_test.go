package guestlink_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"belljar/app/fault"
	"belljar/app/guestlink"
	"belljar/app/guestlink/guesttest"
	"belljar/guest/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestAGuestThatBreaksTheProtocolIsCutOff(t *testing.T) {
	ping := func(ctx context.Context, l *guestlink.Link) error { return l.Ping(ctx) }
	write := func(text string) func(guesttest.Call) {
		return func(c guesttest.Call) { _, _ = io.WriteString(c, text) }
	}
	writeRaw := func(text string) func(guesttest.Call) {
		return func(c guesttest.Call) { _, _ = io.WriteString(c.Raw, text) }
	}
	answer := func(result any) func(guesttest.Call) { return func(c guesttest.Call) { c.Answer(result) } }
	for name, c := range map[string]struct {
		guest func(guesttest.Call)
		host  func(context.Context, *guestlink.Link) error
	}{
		"rubbish on the stream":  {writeRaw("this is not yamux at all"), ping},
		"a multiplexer's ping":   {writeRaw("\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x01"), ping},
		"a frame of 4 GiB":       {writeRaw("\x00\x00\x00\x00\x00\x00\x00\x63\xff\xff\xff\xff"), ping},
		"an answer of 4 GiB":     {write("\x01\x00\x00\x00\xff\xff\xff\xff"), ping},
		"an answer of not JSON":  {write("\x01\x00\x00\x00\x00\x00\x00\x01{"), ping},
		"a process id with path": {answer(wire.ProcessID{ID: "../x"}), func(ctx context.Context, l *guestlink.Link) error { _, err := l.Spawn(ctx, wire.Exec{}); return err }},
		"too many windows": {answer(make([]struct{}, wire.MaxWindows+1)), func(ctx context.Context, l *guestlink.Link) error {
			_, err := l.Windows(ctx)
			return err
		}},
		"too many entries": {answer(wire.Listing{Entries: make([]wire.FileInfo, 3)}), func(ctx context.Context, l *guestlink.Link) error {
			_, err := l.List(ctx, wire.List{Max: 2})
			return err
		}},
		"too much clipboard": {answer(wire.Text{Text: "12345"}), func(ctx context.Context, l *guestlink.Link) error {
			_, err := l.Clipboard(ctx, 4)
			return err
		}},
		"too much output": {func(c guesttest.Call) { c.Answer(nil); _ = wire.WriteFrame(c, wire.FrameData, []byte("12345")) }, func(ctx context.Context, l *guestlink.Link) error {
			_, err := l.Exec(ctx, wire.Exec{MaxOutput: 4}, io.Discard, io.Discard)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			link := guesttest.Connect(t, func(call guesttest.Call) {
				c.guest(call)
				_, _ = io.Copy(io.Discard, call)
			})
			if err := c.host(t.Context(), link); !fault.Is(err, fault.GuestFailed) || !errors.Is(link.Err(), wire.ErrProtocol) {
				t.Errorf("the call gave %v, and the link %v", err, link.Err())
			}
		})
	}
}

func TestAGuestsErrorIsShortPlainText(t *testing.T) {
	link := guesttest.Connect(t, func(c guesttest.Call) {
		_ = wire.WriteResponse(c, nil, &wire.Error{Kind: "unauthorized", Message: "\x1b[2J%s\u202e\n" + strings.Repeat("x", 9000)})
	})
	got := fault.From(link.Ping(t.Context()))
	if got.Code != fault.GuestFailed || got.Detail != " [2J%s  "+strings.Repeat("x", 492) {
		t.Errorf("got %+v", got)
	}
}

func TestAFileThatIsCutOffNeverLooksWhole(t *testing.T) {
	ended := make(chan bool, 1)
	link := guesttest.Connect(t, func(c guesttest.Call) {
		c.Answer(wire.FileInfo{Size: 10})
		if c.Request.Op == wire.OpRead {
			_, _ = io.WriteString(c, "short")
			return
		}
		for {
			if kind, _, err := wire.ReadFrame(c, wire.MaxChunk); err != nil || kind == wire.FrameEnd {
				ended <- err == nil
				return
			}
		}
	})
	_, content, err := link.ReadFile(t.Context(), wire.Read{Length: -1})
	if err != nil {
		t.Fatal(err)
	}
	defer content.Close()
	if got, err := io.ReadAll(content); !fault.Is(err, fault.GuestFailed) {
		t.Errorf("a download gave %q, %v", got, err)
	}
	upload := io.MultiReader(strings.NewReader("short"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if err := link.WriteFile(t.Context(), "f", upload); !errors.Is(err, io.ErrUnexpectedEOF) || <-ended {
		t.Errorf("an upload gave %v, or the guest was told that it was complete", err)
	}
}

func TestCallsAreCappedAndEndWithTheirContext(t *testing.T) {
	link := guesttest.Connect(t, func(c guesttest.Call) {
		c.Answer(nil)
		_, _ = io.Copy(io.Discard, c)
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last *guestlink.Terminal
	var err error
	for range guestlink.MaxCalls {
		if last, err = link.Terminal(ctx, wire.Terminal{}); err != nil {
			t.Fatal(err)
		}
	}
	if err := link.Open(ctx, "x"); !fault.Is(err, fault.Unavailable) {
		t.Errorf("one more call gave %v", err)
	}
	if err := link.Freeze(ctx, true); err != nil {
		t.Errorf("open calls kept a takeover out: %v", err)
	}
	if err := link.Ping(ctx); err != nil {
		t.Errorf("the watchdog's call gave %v", err)
	}
	cancel()
	if _, err := last.Read(make([]byte, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("a read gave %v", err)
	}
}
