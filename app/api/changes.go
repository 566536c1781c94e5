package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/folders"
)

func (s *Server) registerChanges() {
	need := ownerOnly.orDeleted()
	op := func(id, method, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: method, Path: sandboxPath + "/changes" + path, Tags: []string{"Folders"}, Summary: summary}
	}
	register(s, need, op("list-changes", http.MethodGet, "", "List the changes and downloads that wait for review"), s.listChanges)
	register(s, need, op("diff-change", http.MethodGet, "/diff", "Show one change"), s.diffChange)
	register(s, need, op("apply-changes", http.MethodPost, "/apply", "Write changes to the host's folders"), s.applyChanges)
	register(s, need, op("undo-changes", http.MethodPost, "/undo", "Take an apply back"), s.undoChanges)
	register(s, need, op("save-changes", http.MethodPost, "/save", "Save downloads or changed files in another folder"), s.saveChanges)
	register(s, need, op("discard-changes", http.MethodPost, "/discard", "Take changes off the list"), s.discardChanges)
}

// askHolding answers from the holding area of the route's sandbox.
func askHolding[T any](ctx context.Context, s *Server, ask func(*folders.Holding) (T, error)) (*body[T], error) {
	var out body[T]
	err := s.Folders.With(sandboxIDOf(ctx), func(h *folders.Holding) (err error) {
		out.Body, err = ask(h)
		return err
	})
	return &out, err
}

// catchUp compares a running sandbox. What is held is worth showing even if that fails.
func (s *Server) catchUp(ctx context.Context) (live bool, warnings []string) {
	box := sandboxOf(ctx)
	if box == nil {
		return false, nil
	}
	if view := box.View(); view.Phase != client.Ready || view.Suspended {
		return false, nil
	}
	if err := s.Folders.CatchUp(ctx, box); err != nil {
		return false, []string{"The sandbox could not be compared just now. " + fault.From(err).Detail}
	}
	return true, nil
}

type listChangesInput struct {
	Ref   string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	After string `query:"after" doc:"The next of the page before, or a revision for its first page."`
	Limit int    `query:"limit" minimum:"0" doc:"The setting limits.changes_page if left out."`
}

func (s *Server) listChanges(ctx context.Context, in *listChangesInput) (*body[client.Changes], error) {
	var live bool
	var warnings []string
	if in.After == "" {
		live, warnings = s.catchUp(ctx)
	}
	return askHolding(ctx, s, func(h *folders.Holding) (client.Changes, error) {
		page, err := h.Changes(in.After, in.Limit)
		page.Live, page.Warnings = live, append(page.Warnings, warnings...)
		return page, err
	})
}

type diffInput struct {
	Ref      string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Path     string `query:"path" required:"true"`
	Revision string `query:"revision" doc:"The latest if left out."`
}

func (s *Server) diffChange(ctx context.Context, in *diffInput) (*body[client.Diff], error) {
	if in.Revision == "" {
		s.catchUp(ctx)
	}
	return askHolding(ctx, s, func(h *folders.Holding) (client.Diff, error) { return h.Diff(in.Revision, in.Path) })
}

type reviewInput[T any] struct {
	Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	Body T
}

func (s *Server) applyChanges(ctx context.Context, in *reviewInput[client.ApplyRequest]) (*body[client.ApplyResult], error) {
	return askHolding(ctx, s, func(h *folders.Holding) (client.ApplyResult, error) { return h.Apply(ctx, in.Body) })
}

func (s *Server) undoChanges(ctx context.Context, in *reviewInput[client.UndoRequest]) (*body[client.ApplyResult], error) {
	return askHolding(ctx, s, func(h *folders.Holding) (client.ApplyResult, error) { return h.Undo(in.Body.ID) })
}

func (s *Server) saveChanges(ctx context.Context, in *reviewInput[client.SaveRequest]) (*body[client.SaveResult], error) {
	return askHolding(ctx, s, func(h *folders.Holding) (client.SaveResult, error) { return h.Save(in.Body) })
}

func (s *Server) discardChanges(ctx context.Context, in *reviewInput[client.ApplyRequest]) (*struct{}, error) {
	return nil, s.Folders.With(sandboxIDOf(ctx), func(h *folders.Holding) error { return h.Discard(in.Body) })
}
