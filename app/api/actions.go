package api

import (
	"context"
	"image"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/history"
	"belljar/app/sandbox"
	"belljar/app/screen"
)

// settleAfterActions is the default quiet period of a batch's screenshot.
const settleAfterActions = 100 * time.Millisecond

func (s *Server) registerActions() {
	register(s, anyToken, huma.Operation{
		OperationID: "act", Method: http.MethodPost, Path: sandboxPath + "/actions", Tags: []string{"Desktop"},
		Summary:     "Use the mouse and keyboard",
		Description: "Checks every action, runs them in order and stops at the first that fails. Batches never interleave.",
		Middlewares: huma.Middlewares{releaseIfRefused},
	}, s.act)
}

func (s *Server) act(ctx context.Context, in *sandboxChange[client.ActionsRequest]) (*body[client.ActionsResponse], error) {
	if in.Body.Actions == nil && in.Body.Screenshot == nil {
		return nil, invalidf("The request has no actions.").WithHint(`Send {"actions":[{"type":"click","x":10,"y":20}]}.`)
	}
	// Even the owner's batch ends with a takeover, or it would keep the person's input waiting.
	if untaken := sandboxOf(ctx).Untaken(); untaken.Err() == nil {
		var leave context.CancelFunc
		ctx, leave = sandbox.Within(ctx, untaken)
		defer leave()
	}
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.ActionsResponse, error) {
		if in.Body.Screenshot == nil {
			return s.drive(ctx, use, in.Body.Actions, nil)
		}
		options, err := screenOptions(*in.Body.Screenshot, settleAfterActions, use.Machine.Screen(), s.config())
		if err != nil {
			return client.ActionsResponse{}, err
		}
		return s.drive(ctx, use, in.Body.Actions, &options)
	})
}

// drive runs a batch, and notes it in the timeline. A screenshot follows if there are options for one.
func (s *Server) drive(ctx context.Context, use *sandbox.Use, steps []client.Action, look *screen.Options) (answer client.ActionsResponse, err error) {
	if err := use.Machine.CheckDesktop(); err != nil {
		return answer, err
	}
	witness, mirror := s.witness(ctx), use.Machine.Screen()
	batch := actions.Batch{Actions: steps, Config: s.config(), Did: func(action client.Action, pointer image.Point, err error) {
		witness.Action(mirror, history.Describe(action, pointer), use.Explain(err))
	}}
	if look != nil {
		batch.Then = func(ctx context.Context) error {
			shot, err := mirror.Screenshot(ctx, *look)
			if witness.Hurry(); err == nil {
				answer.Screenshot = new(client.Screenshot(shot))
			}
			return err
		}
	}
	answer.Results, err = use.Input.Run(ctx, batch)
	return answer, err
}

// releaseIfRefused covers the requests that never reach the driver: the one
// that was refused may have been meant to let a key go.
func releaseIfRefused(call huma.Context, next func(huma.Context)) {
	next(call)
	if call.Status() < http.StatusBadRequest {
		return
	}
	_ = withGuest(call.Context(), func(ctx context.Context, use *sandbox.Use) error { // With no guest, nothing is down.
		use.Input.ReleaseIfIdle(ctx)
		return nil
	})
}
