package history

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"belljar/app/client"
	"belljar/app/home"
	"belljar/app/settings"
	"belljar/guest/wire"
)

func newKeeper(t *testing.T, h home.Home) *Keeper {
	source, err := settings.Open(h.Config())
	require.NoError(t, err)
	return New(Options{Home: h, Config: source.Latest, Log: slog.New(slog.DiscardHandler)})
}

// stage is a sandbox and its screen.
type stage struct {
	*Record
	t       *testing.T
	untaken context.Context
	take    context.CancelFunc
	// copying, if set, runs while the screen is copied.
	copying func()
	failure error
	syncs   int
}

func onStage(t *testing.T, full bool, test func(*stage)) {
	synctest.Test(t, func(t *testing.T) {
		s := &stage{Record: newKeeper(t, home.Home(t.TempDir())).load("sb_a"), t: t}
		s.full = full
		s.handBack()
		defer s.Close()
		test(s)
	})
}

func (s *stage) handBack()                  { s.untaken, s.take = context.WithCancel(s.t.Context()) }
func (s *stage) Untaken() context.Context   { return s.untaken }
func (s *stage) Size() (int, int)           { return 1280, 800 }
func (s *stage) Sync(context.Context) error { s.syncs++; return s.failure }

func (s *stage) CopyRect(r image.Rectangle) *image.RGBA {
	if s.copying != nil {
		s.copying()
	}
	return image.NewRGBA(r)
}

func (s *stage) as(owner bool) Witness { return s.Witness(s, Actor{Name: "someone", Owner: owner}) }

func (s *stage) events() []client.TimelineEvent {
	time.Sleep(time.Minute)
	page, err := s.Page(s.t.Context(), client.TimelineQuery{})
	require.NoError(s.t, err)
	return page.Events
}

func (s *stage) summaries() (list []string) {
	for _, e := range s.events() {
		list = append(list, e.Summary+"|"+e.Text)
	}
	return list
}

func keysOf(text string) (inputs []wire.Input) {
	for _, r := range text {
		inputs = append(inputs, wire.Input{Kind: wire.InputKey, Keysym: uint32(r), Down: true}, wire.Input{Kind: wire.InputKey, Keysym: uint32(r)})
	}
	return inputs
}

func TestActionsInWords(t *testing.T) {
	for want, a := range map[string]client.Action{
		"Right-clicked at 3, 4 holding shift":     {Type: " Click", Button: "RIGHT", Hold: []string{"shift"}},
		"Dragged from 1, 2 to 3, 4":               {Type: "drag", Path: []client.Point{{X: 1, Y: 2}, {X: 3, Y: 4}}},
		"Scrolled 2 up at 3, 4":                   {Type: "scroll", DY: -2},
		"Scrolled 1 down, 5 left at 3, 4":         {Type: "scroll", DX: -5, DY: 1},
		"Typed 2 characters":                      {Type: "type", Text: "京都"},
		"Pressed Enter 2 times":                   {Type: "key", Keys: "Enter", Repeat: 2},
		"Pressed ctrl+shift+t":                    {Type: "key", Keys: "ctrl+shift+t"},
		"Pressed a character key":                 {Type: "key", Keys: "shift+P"},
		"Pressed a character key 3 times":         {Type: "key", Keys: "KP_7", Repeat: 3},
		"Held down a character key":               {Type: "key_down", Key: "U20AC"},
		"Let go of a character key":               {Type: "key_up", Key: "space"},
		"Opened example.com":                      {Type: "open", Target: " example.com "},
		"Released the left button at 3, 4":        {Type: "mouse_up"},
		"Clicked the back button 2 times at 3, 4": {Type: "click", Button: "back", Count: 2},
	} {
		require.Equal(t, want, Describe(a, image.Pt(3, 4)).Summary)
	}
}

func TestTypedTextIsKeptOnlyIfAsked(t *testing.T) {
	for full, text := range map[bool]string{false: "", true: "abc"} {
		onStage(t, full, func(s *stage) {
			s.as(false).Action(s, Text("type", "Typed", "abc"), nil)
			s.as(false).Command("Ran", "cat", []byte("abc"))(Outcome{})
			s.as(false).Terminal().Bytes([]byte("abc"))
			time.Sleep(time.Minute)
			s.as(false).Viewer(s).Inputs(keysOf("abc"))
			events := s.events()
			require.Len(t, events, 4)
			for _, e := range events {
				require.Equal(t, []any{text, 3}, []any{e.Text, e.Length}, e.Summary)
			}
		})
	}
}

func TestATakeoverLeavesNoTextLengthOrPicture(t *testing.T) {
	onStage(t, true, func(s *stage) {
		viewer, terminal := s.as(true).Viewer(s), s.as(true).Terminal()
		viewer.Inputs(keysOf("me"))
		s.take()
		viewer.Inputs(append(keysOf("secret"), wire.Input{Kind: wire.InputButton, Down: true}))
		terminal.Bytes([]byte("secret\r"))
		slow := s.as(true)
		end := slow.Command("Ran", "echo secret", []byte("secret"))
		time.Sleep(time.Minute)
		s.handBack()
		// Calls that began in the takeover stay private to their end.
		slow.Action(s, Text("type", "Typed", "secret"), nil)
		slow.File("Wrote", "write", "secret", 6, errors.New("secret"))
		end(Outcome{})
		terminal.Bytes([]byte("id\r"))

		require.Equal(t, []string{
			"Ran a command during the takeover|", "Pressed 2 keys|me", "Could not write a file during the takeover|", "Typed 3 characters in a terminal|id\r",
		}, s.summaries())
		require.NotContains(t, fmt.Sprint(s.events()), "secret")
		require.Empty(t, s.events()[1].Thumbnail)
	})
}

func TestThumbnailsAreSharedAndNeverHoldUpAStep(t *testing.T) {
	onStage(t, false, func(s *stage) {
		began := time.Now()
		for range 3 {
			s.as(false).Action(s, client.TimelineEvent{}, nil)
		}
		s.Hurry()
		require.Zero(t, s.syncs)
		s.Flush()
		require.Equal(t, []any{1, answerTime}, []any{s.syncs, time.Since(began)})

		s.failure = errors.New("the guest hangs")
		s.as(false).Action(s, client.TimelineEvent{}, nil)
		s.Flush()
		s.failure, s.copying = nil, s.take
		s.as(false).Action(s, client.TimelineEvent{}, nil)
		for i, e := range s.events() {
			require.Equal(t, i < 3, e.Thumbnail != "", i)
		}
	})
}

func TestABriefCommandIsOneEntryAndALongOneTwo(t *testing.T) {
	onStage(t, false, func(s *stage) {
		s.as(false).Command("Ran", "true", nil)(Outcome{ExitCode: new(0)})
		end := s.as(false).Command("Ran", "make\nmake install", nil)
		time.Sleep(time.Minute)
		end(Outcome{ExitCode: new(2)})
		require.Equal(t, []string{"Ran true|", "Ran make …|", "Result of make …|"}, s.summaries())
		events := s.events()
		require.Equal(t, []*int{new(0), nil, new(2)}, []*int{events[0].ExitCode, events[1].ExitCode, events[2].ExitCode})
	})
}

func TestShrinkAverages(t *testing.T) {
	picture := image.NewRGBA(image.Rect(0, 0, 2001, 9))
	for x := range 2001 {
		for y := range 9 {
			picture.SetRGBA(x, y, color.RGBA{R: uint8(x % 2 * 200), G: uint8(y % 2 * 100), B: 255, A: 255})
		}
	}
	small := shrink(picture)
	require.Equal(t, []any{image.Pt(500, 2), color.RGBA{100, 50, 255, 255}}, []any{small.Rect.Size(), small.RGBAAt(499, 1)})
}

func pastIDs(k *Keeper) (ids []string) {
	for _, s := range k.Past() {
		ids = append(ids, s.ID)
	}
	return ids
}

func TestThePastIsCappedButAlertsAndChangesStay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := home.Home(t.TempDir())
		require.NoError(t, settings.Set(h.Config(), "limits.past_sandboxes", "2"))
		k := newKeeper(t, h)
		for i, kind := range []string{client.KindAlert, client.KindExec, client.KindExec, client.KindExec} {
			r := k.load(fmt.Sprint("sb_", i))
			r.Add(client.TimelineEvent{Kind: kind}, nil)
			r.end()
			time.Sleep(time.Minute)
		}
		changes := filepath.Join(h.History(), "sb_1", "changes")
		require.NoError(t, os.Mkdir(changes, 0o700))

		k.Start()
		defer k.Close()
		require.Equal(t, []string{"sb_3", "sb_2", "sb_0"}, pastIDs(k))
		time.Sleep(31 * 24 * time.Hour)
		require.Equal(t, []string{"sb_0"}, pastIDs(k))
		time.Sleep(60 * 24 * time.Hour)
		require.Empty(t, pastIDs(k))
		left, _ := filepath.Glob(filepath.Join(h.Dir(), "*", "sb_*"))
		require.Equal(t, []string{filepath.Dir(changes)}, left)
		require.DirExists(t, changes)
	})
}

func TestWhatACrashOrAForgerLeftIsListed(t *testing.T) {
	h := home.Home(t.TempDir())
	k := newKeeper(t, h)
	for _, id := range []string{"sb_crashed", "sb_dropped", "sb_unreadable"} {
		r := k.load(id)
		r.Add(client.TimelineEvent{Kind: client.KindExec}, nil)
		r.Flush()
	}
	require.NoError(t, os.RemoveAll(filepath.Join(h.History(), "sb_dropped")))
	require.NoError(t, os.MkdirAll(filepath.Join(h.Sandboxes(), "sb_unreadable"), 0o700))
	k.Start()
	defer k.Close()
	require.ElementsMatch(t, []string{"sb_crashed", "sb_dropped"}, pastIDs(k))
	for id, intact := range map[string]bool{"sb_crashed": true, "sb_dropped": false} {
		r, err := k.Find(id)
		require.NoError(t, err)
		v, err := r.Verify()
		require.NoError(t, err)
		require.Equal(t, intact, v.Intact, id)
	}
}
