package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
)

var taskTags = []string{"Tasks"}

func (s *Server) registerTasks() {
	register(s, ownerOnly, huma.Operation{
		OperationID: "start-task", Method: http.MethodPost, Path: sandboxPath + "/tasks", Tags: taskTags, DefaultStatus: http.StatusCreated,
		Summary:     "Set the built-in agent to work",
		Description: "Answers at once. A sandbox runs one task at a time, and one that is still starting is waited for.",
	}, func(ctx context.Context, in *struct {
		Ref  string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
		Body client.TaskRequest
	}) (*body[client.Task], error) {
		task, err := s.Tasks.Start(ctx, sandboxOf(ctx), in.Body)
		return &body[client.Task]{task}, err
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-tasks", Method: http.MethodGet, Path: sandboxPath + "/tasks", Tags: taskTags,
		Summary: "List a sandbox's tasks",
	}, func(ctx context.Context, _ *sandboxRef) (*body[client.TaskList], error) {
		return &body[client.TaskList]{client.TaskList{Tasks: s.Tasks.List(sandboxOf(ctx))}}, nil
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "get-task", Method: http.MethodGet, Path: sandboxPath + "/tasks/{id}", Tags: taskTags,
		Summary: "Read a task and its steps, or wait for it to change",
	}, s.awaitTask)
	register(s, ownerOnly.orTicket(GrantOwner), huma.Operation{
		OperationID: "stop-task", Method: http.MethodDelete, Path: sandboxPath + "/tasks/{id}", Tags: taskTags,
		Summary:     "Stop a task",
		Description: "Answers once the agent can do no more. The task stays listed.",
	}, func(ctx context.Context, in *struct {
		Ref string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
		ID  string `path:"id"`
	}) (*body[client.Task], error) {
		task, err := s.Tasks.Stop(sandboxOf(ctx), foldWord(in.ID))
		return &body[client.Task]{task}, err
	})
	s.registerModelKeys()
}

type awaitTaskInput struct {
	Ref   string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID    string `path:"id"`
	After int    `query:"after" minimum:"0" doc:"A revision. Steps that have not changed since are left out."`
	WaitS int    `query:"wait_s" minimum:"0" maximum:"86400" doc:"How long to wait for a later revision while it runs."`
}

func (s *Server) awaitTask(ctx context.Context, in *awaitTaskInput) (*body[client.Task], error) {
	patience, cancel := context.WithTimeout(ctx, time.Duration(in.WaitS)*time.Second)
	defer cancel()
	task, err := s.Tasks.Await(patience, sandboxOf(ctx), foldWord(in.ID), in.After)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return &body[client.Task]{task}, err
}

func (s *Server) registerModelKeys() {
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-model-keys", Method: http.MethodGet, Path: "/v1/model-keys", Tags: taskTags,
		Summary: "List the vendors, and whether each has a key",
	}, func(context.Context, *struct{}) (*body[client.ModelKeyList], error) {
		return &body[client.ModelKeyList]{client.ModelKeyList{Keys: s.Tasks.ListKeys()}}, nil
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "set-model-key", Method: http.MethodPut, Path: "/v1/model-keys/{vendor}", Tags: taskTags,
		Summary:     "Store a vendor's key",
		Description: "No route returns it, and no sandbox can be granted it.",
	}, func(ctx context.Context, in *struct {
		Vendor string `path:"vendor"`
		Body   client.ModelKeyRequest
	}) (*body[client.ModelKey], error) {
		key, err := s.Tasks.SetKey(ctx, in.Vendor, in.Body.Value)
		return &body[client.ModelKey]{key}, err
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "delete-model-key", Method: http.MethodDelete, Path: "/v1/model-keys/{vendor}", Tags: taskTags,
		Summary: "Remove a vendor's key, and stop the tasks that use it",
	}, func(ctx context.Context, in *struct {
		Vendor string `path:"vendor"`
	}) (*struct{}, error) {
		return nil, s.Tasks.DeleteKey(ctx, in.Vendor)
	})
}
