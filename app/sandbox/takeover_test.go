package sandbox

import (
	"bytes"
	"image"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink/guesttest"
	"belljar/app/machine"
	"belljar/app/screen"
	"belljar/app/tokens"
	"belljar/guest/wire"
)

var desktop = image.Rect(0, 0, 100, 100)

// slowGuest shows erased text until its app has been made to read its input, and
// for a few frames more. A black screen has none.
type slowGuest struct {
	deaf, restless atomic.Bool
	synced         atomic.Bool
	framesLeft     atomic.Int64
	thawedEarly    atomic.Bool
}

func (g *slowGuest) serve(c guesttest.Call) {
	switch c.Request.Op {
	case wire.OpScreen:
		g.draw(c)
	case wire.OpInput:
		if bytes.Contains(c.Request.Args, []byte(wire.InputSync)) {
			g.synced.Store(true)
		}
		c.Answer(nil)
	case wire.OpFreeze:
		g.thawedEarly.Store(g.framesLeft.Load() > 0)
		if !g.deaf.Load() {
			c.Answer(nil)
		}
	}
}

func (g *slowGuest) draw(c guesttest.Call) {
	send := func(kind wire.FrameKind, r image.Rectangle, pixels []byte) {
		_, _ = c.Write(wire.AppendScreenFrame(nil, kind, wire.BoxOf(r), pixels))
	}
	c.Answer(nil)
	send(wire.FrameScreenSize, desktop, nil)
	for {
		if _, err := c.Read(make([]byte, 1)); err != nil {
			return
		}
		if g.restless.Load() || g.synced.Load() && g.framesLeft.Load() > 0 {
			g.framesLeft.Add(-1)
		}
		send(wire.FramePixels, desktop, bytes.Repeat([]byte{byte(g.framesLeft.Load())}, 4*desktop.Dx()*desktop.Dy()))
		send(wire.FrameSynced, image.Rectangle{}, nil)
		send(wire.FrameDirty, image.Rectangle{}, nil)
	}
}

func withGuest(t *testing.T) (*Sandbox, *slowGuest) {
	s, g := storedWith(t, `"held": true`, `"held": false`, `"taken_over": true`, `"taken_over": false`), new(slowGuest)
	r := newRun(new(machine.Machine))
	r.guest = guesttest.Connect(t, g.serve)
	r.screen = screen.NewMirror(r.guest, desktop.Dx(), desktop.Dy())
	r.input = actions.NewDriver(r.guest, r.screen)
	s.change(func() { s.run, s.phase = r, client.Ready })
	t.Cleanup(func() { s.change(func() { s.run, s.phase = nil, client.Stopped }) }) // There is no machine to shut down.
	return s, g
}

func TestAgentsStayOutIfTheGuestDoesNotConfirm(t *testing.T) {
	s, g := withGuest(t)
	call, leave := s.Access(t.Context(), &tokens.Caller{ID: "agent"})
	go func() { <-call.Done(); leave() }()

	g.deaf.Store(true)
	err := s.TakeOver(t.Context(), "owner")
	require.True(t, fault.Is(err, fault.GuestFailed), err)
	require.ErrorContains(t, err, "did not freeze")
	require.Error(t, call.Err())
	require.True(t, s.View().TakenOver)

	g.deaf.Store(false)
	require.NoError(t, s.TakeOver(t.Context(), "owner"))

	g.deaf.Store(true)
	require.ErrorContains(t, s.HandBack(t.Context(), "owner"), "still taken over")
	require.Error(t, s.Untaken().Err())

	g.deaf.Store(false)
	require.NoError(t, s.HandBack(t.Context(), "owner"))
	require.NoError(t, s.Untaken().Err())
}

func TestErasedTextLeavesTheScreenBeforeAHandBack(t *testing.T) {
	for name, suspended := range map[string]bool{"running": false, "suspended": true} {
		t.Run(name, func(t *testing.T) {
			s, g := withGuest(t)
			r := s.running()
			require.NoError(t, s.HandBack(t.Context(), "owner"))
			require.False(t, g.synced.Load(), "there was no takeover to wait for")

			require.NoError(t, s.TakeOver(t.Context(), "owner"))
			g.framesLeft.Store(5)
			s.change(func() { r.suspended = suspended })
			require.NoError(t, s.HandBack(t.Context(), "owner"))
			if suspended {
				require.NoError(t, s.payTakeover(r, false)) // As waking does.
			}
			require.Zero(t, g.framesLeft.Load())
			require.False(t, g.thawedEarly.Load(), "agents' commands ran while the text showed")
			require.Zero(t, r.screen.CopyRect(desktop).RGBAAt(50, 50).R)
		})
	}
}

func TestAScreenThatNeverSettlesIsStillHandedBack(t *testing.T) {
	s, g := withGuest(t)
	g.restless.Store(true)
	require.NoError(t, s.TakeOver(t.Context(), "owner"))
	require.NoError(t, s.HandBack(t.Context(), "owner"))
	require.False(t, s.View().TakenOver)
}
