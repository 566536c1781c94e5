package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

func (s *Server) registerHistory() {
	tags := []string{"Timeline"}
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-history", Method: http.MethodGet, Path: "/v1/history", Tags: tags,
		Summary: "List the deleted sandboxes of which something is kept",
	}, s.listHistory)
	register(s, ownerOnly, huma.Operation{
		OperationID: "remove-history", Method: http.MethodDelete, Path: "/v1/history/{id}", Tags: tags,
		Summary:     "Remove a deleted sandbox's timeline and recording",
		Description: "Its changes stay until they are applied or discarded.",
	}, func(_ context.Context, in *historyRef) (*struct{}, error) {
		return nil, s.History.Remove(foldWord(in.ID))
	})
}

type historyRef struct {
	ID string `path:"id"`
}

func (s *Server) listHistory(context.Context, *struct{}) (*body[client.History], error) {
	list, held := s.History.Past(), s.Folders.Past()
	for i, past := range list {
		list[i].Changes, list[i].Unreviewed = held[past.ID].Changes, held[past.ID].Unreviewed
		delete(held, past.ID)
	}
	for _, past := range held {
		list = append(list, past)
	}
	slices.SortStableFunc(list, func(a, b client.PastSandbox) int { return b.DeletedAt.Compare(a.DeletedAt) })
	return &body[client.History]{client.History{Sandboxes: list}}, nil
}
