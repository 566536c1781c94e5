package api

import (
	"context"
	"image"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/history"
	"belljar/app/sandbox"
)

// viewerWriteTime is how long a viewer may leave a message unread before it
// has to reconnect.
const viewerWriteTime = 30 * time.Second

// timelineGap makes one message of a burst of entries.
const timelineGap = 100 * time.Millisecond

// The state comes over a WebSocket because a browser keeps at most six HTTP
// streams open to one host, across all of its tabs.
func (s *Server) registerViewerState() {
	s.handle(anyToken.orTicket(GrantView).statusOnly().orDeleted(), huma.Operation{
		OperationID: "viewer-state", Method: http.MethodGet, Path: sandboxPath + "/viewer/state", Tags: viewerTags,
		Summary:     "Follow the state, the pointer and agents' clicks",
		Description: "A WebSocket with the subprotocol " + client.ViewerStateProtocol + ". While it is open, the sandbox is not idle.",
		Responses: map[string]*huma.Response{
			"101": {Description: "The WebSocket is open. This is one message.", Content: content[client.ViewerMessage](s, "application/json")},
		},
	}, s.viewerState)
}

func (s *Server) viewerState(w http.ResponseWriter, r *http.Request) error {
	socket, err := acceptSocket(w, r, client.ViewerStateProtocol)
	if err != nil {
		return err
	}
	defer socket.CloseNow()
	if link := linkOf(r.Context()); link != nil {
		defer link.KeepOpen()()
	}
	// The socket outlives the request's context, to say why that ended.
	stream := stateStream{socket: socket, open: socket.CloseRead(context.WithoutCancel(r.Context()))}
	box := sandboxOf(r.Context())
	if box == nil {
		s.pastViewerState(r, stream)
		return nil
	}
	ctx, leaveSandbox := sandbox.Within(r.Context(), box.Context())
	defer leaveSandbox()
	ctx, leaveSocket := sandbox.Within(ctx, stream.open)
	defer leaveSocket()

	var following sync.WaitGroup
	defer following.Wait()
	for first := true; ctx.Err() == nil; first = false {
		view, changed := box.Watch()
		state := viewerStateOf(view, callerOf(ctx).Owner)
		if use, err := box.Use(ctx); err == nil {
			state.Headless = use.Machine.Headless()
			use.Close()
		}
		stream.send(client.ViewerMessage{Type: client.ViewerStateChanged, State: state})
		if link := linkOf(ctx); first && callerOf(ctx).Owner && (link == nil || link.Grants.Owner) {
			following.Go(func() { stream.followTimeline(ctx, s.History.Of(box)) })
			following.Go(func() { s.Tasks.Follow(ctx, box, stream.sendTask) })
		}
		stream.followUntil(ctx, box, changed)
	}
	if stream.open.Err() == nil {
		stream.end(r.Context())
	}
	return nil
}

func viewerStateOf(v client.Sandbox, owners bool) *client.ViewerState {
	return &client.ViewerState{
		Name: v.Name, Phase: v.Phase, Suspended: v.Suspended, Progress: v.Progress, StopReason: v.StopReason, Failed: v.Failed,
		Accelerator: v.Accelerator, HardwareIsolated: v.HardwareIsolated, Screen: v.Screen, TakenOver: v.TakenOver, Record: v.Record,
		ShutOut: v.TakenOver && !owners, OS: v.OS,
	}
}

type stateStream struct {
	socket *websocket.Conn
	// open ends when the socket closes, as it does when a write fails.
	open context.Context
}

func (s stateStream) send(message client.ViewerMessage) {
	ctx, cancel := context.WithTimeout(s.open, viewerWriteTime)
	defer cancel()
	if wsjson.Write(ctx, s.socket, message) != nil {
		s.socket.CloseNow()
	}
}

func (s stateStream) sendPoint(kind string, at image.Point) {
	s.send(client.ViewerMessage{Type: kind, At: &client.Point{X: at.X, Y: at.Y}})
}

func (s stateStream) sendTask(task client.Task) {
	s.send(client.ViewerMessage{Type: client.ViewerTask, Task: &task})
}

// followUntil reports the pointer and clicks, if the sandbox runs, until its state changes.
func (s stateStream) followUntil(ctx context.Context, box *sandbox.Sandbox, changed <-chan struct{}) {
	// The pointer is the guest's, so a takeover hides it from an agent.
	seeing, leave := box.Access(ctx, callerOf(ctx))
	defer leave()
	if use, err := box.Use(seeing); err == nil {
		var following sync.WaitGroup
		defer following.Wait()
		defer use.Close()
		following.Go(func() { s.followPointer(use) })
		following.Go(func() { s.followClicks(use) })
	}
	select {
	case <-changed:
	case <-ctx.Done():
	}
}

func (s stateStream) followPointer(use *sandbox.Use) {
	watcher := use.Machine.Screen().Watch()
	defer watcher.Close()
	for shown := image.Pt(-1, -1); ; {
		update, err := watcher.Next(use.Context())
		if err != nil {
			return
		}
		if update.Pointer != shown {
			shown = update.Pointer
			s.sendPoint(client.ViewerPointer, shown)
		}
	}
}

func (s stateStream) followClicks(use *sandbox.Use) {
	clicks, stop := use.Input.WatchClicks()
	context.AfterFunc(use.Context(), stop)
	for at := range clicks {
		s.sendPoint(client.ViewerClick, at)
	}
}

func (s stateStream) followTimeline(ctx context.Context, record *history.Record) {
	for ctx.Err() == nil {
		seq, changed := record.Watch()
		s.send(client.ViewerMessage{Type: client.ViewerTimeline, Seq: seq})
		select {
		case <-changed:
		case <-ctx.Done():
		}
		select {
		case <-time.After(timelineGap):
		case <-ctx.Done():
		}
	}
}

// end tells the viewer why it cannot come back, unless it can: after a quit.
func (s stateStream) end(request context.Context) {
	why := context.Cause(sandboxOf(request).Context())
	if why == nil {
		why = context.Cause(request)
	}
	if link := linkOf(request); link != nil && link.Context().Err() == nil && (fault.Is(why, fault.Unauthorized) || fault.Is(why, fault.NotFound)) {
		why = errMakerGone
	}
	if f := fault.From(why); f.Code != fault.Unavailable {
		s.send(client.ViewerMessage{Type: client.ViewerEnd, Error: &client.StreamError{
			Status: f.Code.Status(), Code: string(f.Code), Detail: f.Detail, Hint: f.Hint,
		}})
	}
	_ = s.socket.Close(websocket.StatusGoingAway, "")
}
