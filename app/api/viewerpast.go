package api

import (
	"context"
	"net/http"
	"slices"

	"belljar/app/client"
	"belljar/app/fault"
)

// pastOf returns what is kept of the deleted sandbox that {ref} names.
func (s *Server) pastOf(ctx context.Context) (client.PastSandbox, error) {
	all := s.History.Past()
	if i := slices.IndexFunc(all, func(p client.PastSandbox) bool { return p.ID == sandboxIDOf(ctx) }); i >= 0 {
		return all[i], nil
	}
	return client.PastSandbox{}, fault.New(fault.NotFound, "This sandbox is gone. Its timeline is no longer kept.")
}

// pastViewerState is viewerState for a deleted sandbox, which never changes.
func (s *Server) pastViewerState(r *http.Request, stream stateStream) {
	if past, err := s.pastOf(r.Context()); err == nil {
		stream.send(client.ViewerMessage{Type: client.ViewerStateChanged, State: &client.ViewerState{
			Name: past.Name, Phase: client.Stopped, Deleted: true, Record: past.Recording,
		}})
	}
	// The viewer then asks again, and learns why it cannot come back.
	select {
	case <-r.Context().Done():
	case <-stream.open.Done():
	}
}
