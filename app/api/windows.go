package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/sandbox"
	"belljar/guest/wire"
)

func (s *Server) registerWindows() {
	tags := []string{"Desktop"}
	register(s, anyToken, huma.Operation{
		OperationID: "list-windows", Method: http.MethodGet, Path: sandboxPath + "/windows", Tags: tags,
		Summary: "List the windows, from the bottom up",
	}, listWindows)
	register(s, anyToken, huma.Operation{
		OperationID: "change-window", Method: http.MethodPost, Path: sandboxPath + "/windows/{id}", Tags: tags,
		Summary: "Focus, move, resize, maximize, minimize or close a window",
	}, s.changeWindow)
}

func listWindows(ctx context.Context, _ *sandboxRef) (*body[client.WindowList], error) {
	return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (client.WindowList, error) {
		windows, err := use.Machine.Guest().Windows(ctx)
		list := client.WindowList{Windows: make([]client.Window, len(windows))}
		for i, w := range windows {
			list.Windows[i] = client.Window{
				ID: strconv.FormatUint(w.ID, 10), Title: w.Title,
				X: w.X, Y: w.Y, Width: w.Width, Height: w.Height, Focused: w.Focused,
			}
		}
		return list, err
	})
}

type windowInput struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID   string `path:"id"`
	Body client.WindowRequest
}

func (s *Server) changeWindow(ctx context.Context, in *windowInput) (*struct{}, error) {
	change, err := windowChange(in.Body)
	if err != nil {
		return nil, err
	}
	if change.ID, err = strconv.ParseUint(in.ID, 10, 64); err != nil {
		return nil, fault.New(fault.NotFound, "There is no window %.40q.", in.ID).WithHint("Use an id from the list of windows.")
	}
	return nil, withGuest(ctx, func(ctx context.Context, use *sandbox.Use) error {
		defer use.Machine.Screen().NoteInput()
		witness := s.witness(ctx)
		err := use.Machine.Guest().ChangeWindow(ctx, change)
		summary := fmt.Sprintf("Told window %d to %s", change.ID, change.Action)
		witness.Action(use.Machine.Screen(), client.TimelineEvent{Action: client.ActionWindow, Summary: summary}, use.Explain(err))
		return err
	})
}

func windowChange(req client.WindowRequest) (wire.WindowChange, error) {
	change := wire.WindowChange{Action: wire.WindowAction(foldWord(req.Action)), Width: req.Width, Height: req.Height}
	switch change.Action {
	case wire.WindowMove:
		if req.X == nil || req.Y == nil || !allBetween(math.MinInt16, math.MaxInt16, *req.X, *req.Y) {
			return change, invalidf("A move needs x and y, from %d to %d.", math.MinInt16, math.MaxInt16)
		}
		change.X, change.Y = *req.X, *req.Y
	case wire.WindowResize:
		if !allBetween(1, math.MaxInt16, req.Width, req.Height) {
			return change, invalidf("A resize needs width and height, from 1 to %d.", math.MaxInt16)
		}
	case wire.WindowFocus, wire.WindowMaximize, wire.WindowMinimize, wire.WindowClose:
	default:
		return change, invalidf("There is no window action %.40q.", req.Action).
			WithHint("The actions are focus, move, resize, maximize, minimize and close.")
	}
	if change.Action != wire.WindowMove && (req.X != nil || req.Y != nil) {
		return change, invalidf("Only a move takes x and y.")
	}
	if change.Action != wire.WindowResize && (req.Width != 0 || req.Height != 0) {
		return change, invalidf("Only a resize takes width and height.")
	}
	return change, nil
}

func allBetween(least, most, a, b int) bool { return min(a, b) >= least && max(a, b) <= most }
