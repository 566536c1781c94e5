package actions

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/settings"
	"belljar/guest/wire"
)

var testLimits = new(settings.Config).
	With(settings.BatchActions.Setting, 8).With(settings.TypeChars.Setting, 20).With(settings.DragPoints.Setting, 5).
	With(settings.ActionRepeat.Setting, 10).With(settings.ChordKeys.Setting, 4).With(settings.WaitMS.Setting, 5000)

// recorder notes what a Driver asks of a machine, one line for each call.
type recorder struct {
	mu     sync.Mutex
	calls  []string
	broken bool
}

func (r *recorder) Size() (width, height int) { return 1280, 800 }
func (r *recorder) NoteInput()                {}

func (r *recorder) Open(_ context.Context, target string) error {
	return fault.New(fault.NotFound, "There is no %s.", target)
}

// Locate knows one element that can be seen, and one that cannot.
func (r *recorder) Locate(_ context.Context, id uint32) (image.Rectangle, error) {
	if seen, ok := map[uint32]image.Rectangle{1: image.Rect(1270, 10, 9000, 30), 2: {}}[id]; ok {
		return seen, nil
	}
	return image.Rectangle{}, fault.New(fault.NotFound, "No.")
}

func (r *recorder) Input(_ context.Context, inputs []wire.Input) error {
	if r.broken {
		return fault.New(fault.GuestFailed, "No answer.")
	}
	words := make([]string, len(inputs))
	for i, in := range inputs {
		words[i] = describe(in)
	}
	r.note(strings.Join(words, " "))
	return nil
}

func (r *recorder) note(call string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
}

func (r *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(r.calls, want) {
		t.Errorf("the guest got %q, want %q", r.calls, want)
	}
}

func describe(in wire.Input) string {
	sign := map[bool]string{true: "+", false: "-"}[in.Down]
	switch in.Kind {
	case wire.InputMove, wire.InputScroll:
		return fmt.Sprintf("%s(%d,%d)", in.Kind, in.X, in.Y)
	case wire.InputButton:
		return sign + string(in.Button)
	case wire.InputKey:
		return fmt.Sprintf("%s%x", sign, in.Keysym)
	case wire.InputText:
		return in.Text
	default:
		return string(in.Kind)
	}
}

func newDriver() (*Driver, *recorder) {
	r := &recorder{}
	return NewDriver(r, r), r
}

func batch(t *testing.T, actions string) Batch {
	t.Helper()
	b := Batch{Config: testLimits}
	if err := json.Unmarshal([]byte("["+actions+"]"), &b.Actions); err != nil {
		t.Fatal(err)
	}
	return b
}

func run(t *testing.T, d *Driver, actions string) []client.ActionResult {
	t.Helper()
	results, err := d.Run(t.Context(), batch(t, actions))
	if err != nil {
		t.Error(err)
	}
	return results
}

func TestEachActionIsOneCall(t *testing.T) {
	for action, want := range map[string]string{
		`{"type":"move","x":0,"y":799}`:                  "move(0,799)",
		`{"type":"click","x":1,"y":2}`:                   "move(1,2) +left -left",
		`{"type":" Click","button":"BACK","count":2}`:    "+back -back +back -back",
		`{"type":"click","hold":["Shift","CTRL"]}`:       "+ffe1 +ffe3 +left -left -ffe3 -ffe1",
		`{"type":"mouse_down"}`:                          "+left",
		`{"type":"mouse_up","button":"right"}`:           "-right",
		`{"type":"scroll","x":5,"y":6,"dx":5,"dy":-3}`:   "move(5,6) scroll(5,-3)",
		`{"type":"type","text":"\ufeffa\r\nb\rc\n\t京🙂"}`: "a\nb\nc\n\t京🙂",
		`{"type":"key","keys":"CTRL+A","repeat":2}`:      "+ffe3 +61 -61 +61 -61 -ffe3",
		`{"type":"key","keys":"A"}`:                      "+41 -41",
		`{"type":"key_down","key":"ctrl+alt"}`:           "+ffe3 +ffe9",
		`{"type":"key_up","key":"ctrl+alt"}`:             "-ffe9 -ffe3",
	} {
		d, guest := newDriver()
		run(t, d, action)
		guest.expect(t, want)
	}
}

func TestABadActionRefusesTheWholeBatch(t *testing.T) {
	for action, want := range map[string]string{
		`{"type":"tap"}`:                                           `actions[1]: There is no action of type "tap"`,
		`{"type":"move"}`:                                          "needs x and y",
		`{"type":"click","x":1}`:                                   "together",
		`{"type":"click","x":1280,"y":0}`:                          "outside",
		`{"type":"scroll","x":0,"y":-1,"dy":1}`:                    "outside",
		`{"type":"click","text":"a"}`:                              `no field "text"`,
		`{"type":"mouse_down","x":0,"y":0}`:                        `no field "x"`,
		`{"type":"click","button":"fourth"}`:                       "no button",
		`{"type":"click","count":-1}`:                              "negative",
		`{"type":"click","count":11}`:                              "action_repeat",
		`{"type":"click","hold":["shfit"]}`:                        "shfit",
		`{"type":"drag","path":[{"x":1,"y":1}]}`:                   "two points",
		`{"type":"drag","path":[{"x":1,"y":1},{"x":1,"y":800}]}`:   "outside",
		`{"type":"drag","path":[{},{},{},{},{},{}]}`:               "drag_points",
		`{"type":"scroll"}`:                                        "needs dx or dy",
		`{"type":"scroll","dy":-9223372036854775808}`:              "action_repeat",
		`{"type":"type"}`:                                          "needs text",
		`{"type":"type","text":"a\u001b"}`:                         "U+001B",
		`{"type":"type","text":"` + strings.Repeat("é", 21) + `"}`: "type_chars",
		`{"type":"key"}`:                                           "missing",
		`{"type":"key","key":"a"}`:                                 `no field "key"`,
		`{"type":"key","keys":"a+b+c+d+e"}`:                        "chord_keys",
		`{"type":"wait","ms":5001}`:                                "wait_ms",
		`{"type":"wait","ms":-1}`:                                  "negative",
		`{"type":"open","target":" "}`:                             "needs a target",
		strings.Repeat(`{},`, 7) + `{}`:                            "batch_actions",
	} {
		d, guest := newDriver()
		_, err := d.Run(t.Context(), batch(t, `{"type":"click"},`+action))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", action, err, want)
		}
		guest.expect(t)
	}
}

func TestAHeldKeyOutlastsRequestsThatSucceed(t *testing.T) {
	d, guest := newDriver()
	run(t, d, `{"type":"key_down","key":"shift"}`)
	run(t, d, `{"type":"click","hold":["shift"]},{"type":"key","keys":"shift+tab"}`)
	guest.expect(t, "+ffe1", "+left -left", "+ff09 -ff09")
}

func TestAFailureStopsTheBatchAndReleases(t *testing.T) {
	d, guest := newDriver()
	b := batch(t, `{"type":"mouse_down"},{"type":"open","target":"app"},{"type":"click"}`)
	b.Then = func(context.Context) error { guest.note("screenshot"); return nil }
	results, err := d.Run(t.Context(), b)
	want := []client.ActionResult{{OK: true}, {Error: "There is no app.", Code: "not_found"}}
	if err != nil || !slices.Equal(results, want) {
		t.Errorf("got %v, %v; want %v", results, err, want)
	}
	guest.expect(t, "+left", "release", "screenshot")
}

func TestARefusedBatchReleases(t *testing.T) {
	d, guest := newDriver()
	run(t, d, `{"type":"key_down","key":"alt"}`)
	if _, err := d.Run(t.Context(), batch(t, `{"type":"key_up","key":"atl"}`)); !fault.Is(err, fault.Invalid) {
		t.Errorf("got %v", err)
	}
	guest.expect(t, "+ffe9", "release")
}

func TestAReleaseThatFailsIsMadeUpFor(t *testing.T) {
	d, guest := newDriver()
	guest.broken = true
	run(t, d, `{"type":"key","keys":"ctrl+a"}`)
	guest.broken = false
	run(t, d, `{"type":"click"},{"type":"click"}`)
	guest.expect(t, "release +left -left", "+left -left")
}

func TestAClientThatGoesReleases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, guest := newDriver()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := d.Run(ctx, batch(t, `{"type":"mouse_down"},{"type":"wait","ms":5000},{"type":"click"}`))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		guest.expect(t, "+left", "release")
	})
}

func TestNothingComesBetweenABatchAndItsScreenshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, guest := newDriver()
		first := batch(t, `{"type":"mouse_down"},{"type":"wait","ms":5000},{"type":"mouse_up"}`)
		first.Then = func(context.Context) error { time.Sleep(time.Second); guest.note("screenshot"); return nil }
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var callers sync.WaitGroup
		for _, call := range []func() bool{
			func() bool { _, err := d.Run(t.Context(), first); return err == nil },
			func() bool { _, err := d.Run(impatient, batch(t, `{"type":"click"}`)); return err != nil },
			func() bool { _, err := d.Run(t.Context(), batch(t, `{"type":"tap"}`)); return err != nil },
			func() bool { return d.Send(t.Context(), []wire.Input{move(image.Pt(1, 1))}) == nil },
			func() bool { return run(t, d, `{"type":"type","text":"last"}`)[0].OK },
		} {
			callers.Go(func() {
				if !call() {
					t.Error("a caller got the wrong outcome")
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		guest.expect(t, "+left", "-left", "screenshot", "move(1,1)", "last")
	})
}

func TestWatchClicks(t *testing.T) {
	d, _ := newDriver()
	clicks, stop := d.WatchClicks()
	run(t, d, `{"type":"click","x":1,"y":2,"count":2},{"type":"move","x":3,"y":4},{"type":"mouse_down"}`)
	stop()
	var got []image.Point
	for at := range clicks {
		got = append(got, at)
	}
	if want := []image.Point{{1, 2}, {3, 4}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestADragVisitsItsPathInSmallMoves(t *testing.T) {
	screen := image.Rect(0, 0, 1280, 800)
	point := rapid.Custom(func(t *rapid.T) image.Point {
		return image.Pt(rapid.IntRange(0, 1279).Draw(t, "x"), rapid.IntRange(0, 799).Draw(t, "y"))
	})
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SliceOfN(point, 2, 30).Draw(t, "path")
		moves := slices.Concat(path[:1], interpolate(path))
		left := slices.Compact(slices.Clone(path))
		for _, at := range moves {
			if !at.In(screen) {
				t.Fatalf("%v is off the screen", at)
			}
			if len(left) > 0 && at == left[0] {
				left = left[1:]
			}
		}
		if len(left) > 0 || moves[len(moves)-1] != path[len(path)-1] {
			t.Fatalf("%v misses %v or ends elsewhere", moves, left)
		}
		if distance(path[0], path[1]) > 2*dragMoves && len(moves) <= dragMoves/2 || len(moves) > len(path)+dragMoves+1 {
			t.Fatalf("%d moves", len(moves))
		}
	})
}
