// Package actions checks batches of mouse and keyboard actions and plays them
// in a guest, one batch at a time.
package actions

import (
	"context"
	"image"
	"slices"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/pause"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// releaseTimeout bounds the clean-up after a failure. A guest that misses it
// gets the release with its next input.
const releaseTimeout = 3 * time.Second

// Guest is the part of a guest's link that a Driver uses.
type Guest interface {
	Input(ctx context.Context, inputs []wire.Input) error
	Open(ctx context.Context, target string) error
	Locate(ctx context.Context, element uint32) (image.Rectangle, error)
}

// Screen is the part of the screen's mirror that a Driver uses.
type Screen interface {
	Size() (width, height int)
	NoteInput()
}

// Driver is the one way to a machine's mouse and keyboard.
type Driver struct {
	guest  Guest
	screen Screen
	clicks clickFeed

	// turn is full while a caller drives. It guards the fields below.
	turn        chan struct{}
	devices     devices
	releaseOwed bool
}

// NewDriver returns the driver of one running machine.
func NewDriver(guest Guest, screen Screen) *Driver {
	width, height := screen.Size()
	return &Driver{
		guest: guest, screen: screen,
		turn:    make(chan struct{}, 1),
		devices: devices{pointer: image.Pt(width/2, height/2)},
	}
}

// Batch is actions that nothing may come between.
type Batch struct {
	Actions []client.Action
	// Config holds the limits.
	Config *settings.Config
	// Did, if set, hears of each action that was tried, and where it left the pointer.
	Did func(action client.Action, pointer image.Point, err error)
	// Then, if set, ends the batch's turn, even if an action failed. It is
	// where a screenshot sees this batch's work and no later one's.
	Then func(context.Context) error
}

// Run checks the whole batch, waits for its turn and runs it up to the first
// action that fails, which is the last of the results. The error is for a batch
// that was refused or cut short. After any failure, nothing stays held down.
func (d *Driver) Run(ctx context.Context, batch Batch) ([]client.ActionResult, error) {
	width, height := d.screen.Size()
	steps, err := compile(batch.Actions, image.Rect(0, 0, width, height), batch.Config)
	if err != nil {
		d.ReleaseIfIdle(ctx)
		return nil, err
	}
	if err := d.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer d.endTurn()

	results := d.runSteps(ctx, steps, batch)
	if ctx.Err() == nil {
		err = d.finish(ctx, results, batch.Then)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		d.release(ctx)
		return nil, err
	}
	return results, nil
}

// Send passes on a viewer's input, between batches.
func (d *Driver) Send(ctx context.Context, inputs []wire.Input) error {
	if err := d.takeTurn(ctx); err != nil {
		return err
	}
	defer d.endTurn()
	err := d.send(ctx, inputs)
	if err != nil {
		d.release(ctx)
	}
	return err
}

// ReleaseIfIdle lets go of what earlier requests left down, for a request that
// was refused. It never waits for, or disturbs, another caller's batch.
func (d *Driver) ReleaseIfIdle(ctx context.Context) {
	select {
	case d.turn <- struct{}{}:
		defer d.endTurn()
		d.release(ctx)
	default:
	}
}

// WatchClicks reports where batches press a mouse button, until stop closes
// the channel. A slow reader misses clicks.
func (d *Driver) WatchClicks() (clicks <-chan image.Point, stop func()) {
	return d.clicks.watch()
}

func (d *Driver) takeTurn(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	select {
	case d.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (d *Driver) endTurn() { <-d.turn }

func (d *Driver) runSteps(ctx context.Context, steps []step, batch Batch) []client.ActionResult {
	results := make([]client.ActionResult, 0, len(steps))
	for i, s := range steps {
		err := d.runStep(ctx, s)
		if batch.Did != nil {
			batch.Did(batch.Actions[i], d.devices.pointer, err)
		}
		if err != nil {
			f := fault.From(err)
			return append(results, client.ActionResult{Error: f.Detail, Code: string(f.Code)})
		}
		results = append(results, client.ActionResult{OK: true})
	}
	return results
}

func (d *Driver) finish(ctx context.Context, results []client.ActionResult, then func(context.Context) error) error {
	if n := len(results); n > 0 && !results[n-1].OK {
		d.release(ctx)
	}
	if then == nil {
		return nil
	}
	return then(ctx)
}

func (d *Driver) runStep(ctx context.Context, s step) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.open != "":
		defer d.screen.NoteInput()
		return d.guest.Open(ctx, s.open)
	case len(s.inputs) == 0:
		return pause.For(ctx, s.wait)
	case s.element != 0:
		at, err := d.locate(ctx, s.element)
		if err != nil {
			return err
		}
		s.inputs = slices.Insert(s.inputs, 0, move(at))
	}
	if at, ok := firstPress(s.inputs, d.devices.pointer); ok {
		d.clicks.publish(at)
	}
	// A key that key_down holds must outlast an action that also names it.
	hold := slices.DeleteFunc(s.hold, d.devices.keyIsDown)
	return d.send(ctx, slices.Concat(press(hold), s.inputs, letGo(hold)))
}

func (d *Driver) send(ctx context.Context, inputs []wire.Input) error {
	if d.releaseOwed {
		inputs = slices.Concat([]wire.Input{{Kind: wire.InputRelease}}, inputs)
	}
	err := d.guest.Input(ctx, inputs)
	d.screen.NoteInput()
	d.releaseOwed = err != nil
	if err != nil {
		d.devices.releaseAll()
		return err
	}
	d.devices.apply(inputs)
	return nil
}

// release lets go of everything, even though ctx may have ended.
func (d *Driver) release(ctx context.Context) {
	if !d.releaseOwed && !d.devices.anyDown() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	d.releaseOwed = true
	_ = d.send(ctx, nil) // if this fails, it stays owed
}
