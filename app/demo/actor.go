package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/pause"
	"belljar/app/tasks/pipe"
)

const (
	// patience leaves time for a browser's first start on a busy computer without hardware help.
	patience = 2 * time.Minute
	poll     = 250 * time.Millisecond
	// wordTime is for a slow reader who also watches the desktop.
	wordTime = 350 * time.Millisecond
)

// actor is the scripted agent.
type actor struct {
	*client.Client
	sandbox string
	report  func(pipe.Report)
	quick   bool
	step    client.TaskStep
}

func (a *actor) play(ctx context.Context) error {
	for i, scene := range scenes {
		a.step = client.TaskStep{Number: i + 1, Text: scene.say}
		err := a.perform(ctx, scene, false)
		// After a takeover the screen may be any other.
		for isClosed(err) {
			err = a.perform(ctx, scene, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isClosed(err error) bool {
	return client.IsCode(err, client.CodeTakenOver) || client.IsCode(err, client.CodeNotReady) || errors.Is(err, errMoved)
}

// errMoved says that somebody else has changed what is on the screen.
var errMoved = errors.New("the page is no longer there")

func (a *actor) perform(ctx context.Context, scene scene, again bool) error {
	waited, err := a.awaitTurn(ctx)
	if err != nil {
		return err
	}
	a.step.Actions, a.step.Problem = nil, ""
	a.tell()
	if (again || waited) && scene.page != "" {
		if err := a.open(ctx, scene.page); err != nil {
			return err
		}
	}
	// The first scene is read while the browser starts.
	if a.step.Number > 1 {
		if err := a.linger(ctx, reading(scene.say)); err != nil {
			return err
		}
	}
	err = scene.do(a, ctx)
	if _, lost := errors.AsType[missing](err); lost && !again && scene.page != "" {
		return errMoved
	}
	if err == nil && a.step.Number == 1 {
		err = a.linger(ctx, reading(scene.say))
	}
	return err
}

// awaitTurn waits through a boot, a takeover or a suspend.
func (a *actor) awaitTurn(ctx context.Context) (waited bool, err error) {
	for said := ""; ; waited = true {
		view, err := a.Get(ctx, a.sandbox)
		if err != nil {
			return waited, err
		}
		if view.Phase == client.Stopped && !view.Suspended {
			return waited, errors.New("The sandbox stopped. " + view.StopReason)
		}
		why := pipe.Closed(*view)
		if why != said {
			said = why
			a.report(pipe.Report{Waiting: why})
		}
		if err := pause.For(ctx, poll); err != nil || why == "" {
			return waited, err
		}
	}
}

func (a *actor) tell() {
	step := a.step
	step.Actions = slices.Clone(step.Actions)
	a.report(pipe.Report{Step: &step})
}

func (a *actor) did(action string) {
	a.step.Actions = append(a.step.Actions, action)
	a.tell()
}

func (a *actor) thwarted(ctx context.Context, how string) error {
	a.step.Problem = how
	a.tell()
	return a.linger(ctx, reading(how)+2*time.Second)
}

func reading(text string) time.Duration { return time.Duration(len(strings.Fields(text))) * wordTime }

// linger leaves time for the person who watches.
func (a *actor) linger(ctx context.Context, d time.Duration) error {
	if a.quick {
		return nil
	}
	return pause.For(ctx, d)
}

func (a *actor) act(ctx context.Context, actions ...client.Action) error {
	answer, err := a.Act(ctx, a.sandbox, client.ActionsRequest{Actions: actions})
	if err != nil {
		return err
	}
	return answer.Err()
}

func (a *actor) open(ctx context.Context, page string) error {
	a.did("Open " + library)
	return a.act(ctx, client.Action{Type: client.ActionOpen, Target: "http://" + library + page})
}

// missing is the name of something that did not appear.
type missing string

func (m missing) Error() string {
	return fmt.Sprintf("The demo could not find “%s” on the screen. Play it again, and leave the sandbox's mouse and keyboard to it.", string(m))
}

// find reads the screen as a screen reader does, until the element is there. While
// a page is shown, it gives up sooner.
func (a *actor) find(ctx context.Context, role, name string) (client.Element, error) {
	limit := patience
	if a.step.Number > 1 {
		limit /= 4
	}
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		list, err := a.Elements(ctx, a.sandbox)
		if err != nil {
			return client.Element{}, err
		}
		if i := slices.IndexFunc(list.Elements, func(e client.Element) bool { return e.Role == role && e.Name == name }); i >= 0 {
			return list.Elements[i], nil
		}
		if err := pause.For(ctx, poll); err != nil {
			return client.Element{}, err
		}
	}
	return client.Element{}, missing(name)
}

func (a *actor) press(ctx context.Context, role, name string) error {
	e, err := a.find(ctx, role, name)
	if err != nil {
		return err
	}
	return a.act(ctx, client.Action{Type: client.ActionClick}.At(e.X+e.Width/2, e.Y+e.Height/2))
}

func (a *actor) click(ctx context.Context, role, name string) error {
	if err := a.linger(ctx, 700*time.Millisecond); err != nil {
		return err
	}
	a.did("Click “" + name + "”")
	return a.press(ctx, role, name)
}

// fill types at a pace that can be watched.
func (a *actor) fill(ctx context.Context, name, text string) error {
	a.did("Type “" + text + "”")
	if err := a.press(ctx, "textbox", name); err != nil {
		return err
	}
	if a.quick {
		return a.act(ctx, client.Action{Type: client.ActionType, Text: text})
	}
	var keys []client.Action
	for _, r := range text {
		keys = append(keys, client.Action{Type: client.ActionType, Text: string(r)}, client.Action{Type: client.ActionWait, MS: 70})
	}
	return a.act(ctx, keys...)
}
