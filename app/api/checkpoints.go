package api

import (
	"context"
	"mime"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/remotes"
)

const (
	checkpointsPath = "/v1/checkpoints"
	checkpointPath  = checkpointsPath + "/{name}"
	archiveType     = "application/octet-stream"
)

func checkpointOp(id, method, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: method, Path: path, Tags: []string{"Checkpoints"}, Summary: summary}
}

func (s *Server) registerCheckpoints() {
	take := checkpointOp("create-checkpoint", http.MethodPost, sandboxPath+"/checkpoints", "Save a sandbox's memory and disk, and leave it as it is")
	take.DefaultStatus = http.StatusCreated
	register(s, anyToken, take, func(ctx context.Context, in *sandboxChange[client.CheckpointRequest]) (*checkpointBody, error) {
		return checkpointAfter(sandboxOf(ctx).Checkpoint(ctx, callerOf(ctx), in.Body))
	})
	register(s, anyToken, checkpointOp("rollback-sandbox", http.MethodPost, sandboxPath+"/rollback", "Put memory and disk back as they were at a checkpoint"),
		func(ctx context.Context, in *sandboxChange[client.RollbackRequest]) (*sandboxBody, error) {
			return sandboxAfter(ctx, sandboxOf(ctx).Rollback(ctx, callerOf(ctx), in.Body.Checkpoint))
		})
	register(s, anyToken, checkpointOp("list-checkpoints", http.MethodGet, checkpointsPath, "List the checkpoints that you can use"),
		func(ctx context.Context, in *listCheckpointsInput) (*body[client.CheckpointList], error) {
			list := s.Sandboxes.Checkpoints(callerOf(ctx), in.Sandbox)
			theirs, warnings := remotes.Checkpoints(ctx, s.seats(ctx), in.Sandbox)
			list.Checkpoints, list.Warnings = append(list.Checkpoints, theirs...), append(list.Warnings, warnings...)
			return &body[client.CheckpointList]{list}, nil
		})
	register(s, anyToken, checkpointOp("get-checkpoint", http.MethodGet, checkpointPath, "Read a checkpoint"),
		func(ctx context.Context, in *checkpointRef) (*checkpointBody, error) {
			found, err := s.Sandboxes.FindCheckpoint(callerOf(ctx), in.Name)
			return checkpointAfter(found.Checkpoint, err)
		})
	register(s, anyToken, checkpointOp("update-checkpoint", http.MethodPatch, checkpointPath, "Pin or unpin a checkpoint"),
		func(ctx context.Context, in *checkpointChange[client.CheckpointUpdate]) (*checkpointBody, error) {
			return checkpointAfter(s.Sandboxes.UpdateCheckpoint(callerOf(ctx), in.Name, in.Body))
		})
	register(s, anyToken, checkpointOp("delete-checkpoint", http.MethodDelete, checkpointPath, "Delete a checkpoint; its forks go on"),
		func(ctx context.Context, in *checkpointRef) (*struct{}, error) {
			return nil, s.Sandboxes.DeleteCheckpoint(callerOf(ctx), in.Name)
		})
	register(s, anyToken, checkpointOp("prune-checkpoints", http.MethodPost, checkpointsPath+"/prune", "Delete checkpoints that are not pinned"),
		func(ctx context.Context, in *body[client.PruneRequest]) (*body[client.Pruned], error) {
			pruned, err := s.Sandboxes.PruneCheckpoints(callerOf(ctx), in.Body)
			return &body[client.Pruned]{pruned}, err
		})

	archive := map[string]*huma.MediaType{archiveType: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}}
	export := checkpointOp("export-checkpoint", http.MethodGet, checkpointPath+"/export", "Download a checkpoint as one file")
	export.Responses = map[string]*huma.Response{"200": {Description: "The file", Content: archive}}
	s.handle(ownerOnly, export, s.exportCheckpoint)
	upload := checkpointOp("import-checkpoint", http.MethodPost, checkpointsPath+"/import", "Add an exported checkpoint")
	upload.Parameters = []*huma.Param{{Name: "name", In: "query", Description: "In place of the name that it had.", Schema: &huma.Schema{Type: huma.TypeString}}}
	upload.RequestBody = &huma.RequestBody{Required: true, Content: archive}
	upload.Responses = map[string]*huma.Response{"201": {Description: "It is listed", Content: content[client.Checkpoint](s, "application/json")}}
	s.handle(ownerOnly, upload, s.importCheckpoint)

	s.registerForks()
}

type checkpointBody = body[client.Checkpoint]

type checkpointRef struct {
	Name string `path:"name" doc:"The checkpoint's name or ID."`
}

type checkpointChange[T any] struct {
	Name string `path:"name" doc:"The checkpoint's name or ID."`
	Body T
}

type listCheckpointsInput struct {
	Sandbox string `query:"sandbox" doc:"Only those of the sandbox with this ID or name, which may be deleted."`
}

func checkpointAfter(checkpoint client.Checkpoint, err error) (*checkpointBody, error) {
	return &checkpointBody{checkpoint}, err
}

func (s *Server) exportCheckpoint(w http.ResponseWriter, r *http.Request) error {
	lease, err := s.Sandboxes.LendCheckpoint(callerOf(r.Context()), r.PathValue("name"))
	if err != nil {
		return err
	}
	defer lease.Close()
	w.Header().Set("Content-Type", archiveType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": lease.Name + client.CheckpointExtension}))
	if r.Method == http.MethodHead {
		return nil
	}
	return lease.Export(w)
}

func (s *Server) importCheckpoint(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	imported, err := s.Sandboxes.ImportCheckpoint(ctx, callerOf(ctx), r.URL.Query().Get("name"), r.Body)
	if err != nil {
		return err
	}
	if _, err := s.Images.Get(imported.ImageDigest); err != nil {
		imported.Note = strings.TrimSpace(imported.Note + " It cannot be forked until this computer has the very image that it was made on. " + fault.From(err).Detail)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	return s.huma.Marshal(w, "application/json", imported)
}
