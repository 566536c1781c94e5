package rfb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"belljar/guest/wire"
)

const maxQueuedInput = 4096

// inputQueue keeps input while the guest is busy, so that the screen goes on
// updating during an agent's batch.
type inputQueue struct {
	mu    sync.Mutex
	steps []wire.Input
	ready chan struct{}
}

func newInputQueue() *inputQueue {
	return &inputQueue{ready: make(chan struct{}, 1)}
}

// push adds steps. Of a run of moves, only the last is kept.
func (q *inputQueue) push(steps []wire.Input) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, step := range steps {
		last := len(q.steps) - 1
		switch {
		case last >= 0 && step.Kind == wire.InputMove && q.steps[last].Kind == wire.InputMove:
			q.steps[last] = step
		case len(q.steps) == maxQueuedInput:
			return fmt.Errorf("%w: more than %d steps of input are waiting", ErrProtocol, maxQueuedInput)
		default:
			q.steps = append(q.steps, step)
		}
		signal(q.ready)
	}
	return nil
}

// close follows the last push.
func (q *inputQueue) close() { close(q.ready) }

func (q *inputQueue) take() []wire.Input {
	q.mu.Lock()
	defer q.mu.Unlock()
	steps := q.steps
	q.steps = nil
	return steps
}

// deliver sends what is pushed until the queue is closed, then lets go of what
// this client still holds, and of nothing that an agent holds.
func (q *inputQueue) deliver(ctx context.Context, sink Sink) (err error) {
	var held releases
	defer func() {
		if len(held) > 0 {
			slices.Reverse(held)
			err = errors.Join(err, sink.Send(context.WithoutCancel(ctx), held))
		}
	}()
	for range q.ready {
		steps := q.take()
		if len(steps) == 0 || ctx.Err() != nil {
			continue
		}
		if err := sink.Send(ctx, steps); err != nil {
			// It may have stopped anywhere, so any of its presses may stand.
			held.note(slices.DeleteFunc(steps, func(step wire.Input) bool { return !step.Down }))
			return err
		}
		held.note(steps)
	}
	return nil
}

// releases are the steps that would undo each press that stands, oldest first.
type releases []wire.Input

func (r *releases) note(steps []wire.Input) {
	for _, step := range steps {
		release := step
		release.Down = false
		*r = slices.DeleteFunc(*r, func(other wire.Input) bool { return other == release })
		if step.Down {
			*r = append(*r, release)
		}
	}
}

// signal wakes the reader of a channel of capacity one, without waiting for it.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
