package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/remotes"
)

func (s *Server) registerApprovals() {
	tags := []string{"Approvals"}
	register(s, ownerOnly, huma.Operation{
		OperationID: "list-approvals", Method: http.MethodGet, Path: "/v1/approvals", Tags: tags,
		Summary: "List the questions that wait for an answer",
	}, func(ctx context.Context, _ *struct{}) (*body[client.ApprovalList], error) {
		theirs := remotes.Approvals(ctx, s.seats(ctx))
		return &body[client.ApprovalList]{client.ApprovalList{Approvals: append(s.Policy.Approvals.List(), theirs...)}}, nil
	})
	register(s, ownerOnly, huma.Operation{
		OperationID: "answer-approval", Method: http.MethodPost, Path: "/v1/approvals/{id}", Tags: tags,
		Summary:     "Allow or refuse what an approval asks for",
		Description: "The scope always changes the sandbox's profile, and the outcome says so.",
	}, s.answerApproval)
	register(s, anyToken, huma.Operation{
		OperationID: "request-approval", Method: http.MethodPost, Path: sandboxPath + "/approvals", Tags: tags, DefaultStatus: http.StatusCreated,
		Summary:     "Ask the owner for a host, a folder, a secret, an image or a takeover, or offer files",
		Description: "Answers at once. What the sandbox's grants already decide comes back settled.",
	}, s.requestApproval)
	register(s, anyToken.statusOnly(), huma.Operation{
		OperationID: "get-approval", Method: http.MethodGet, Path: sandboxPath + "/approvals/{id}", Tags: tags,
		Summary: "Read an approval, or wait for its answer",
	}, s.awaitApproval)
}

type answerInput struct {
	ID   string `path:"id"`
	Body client.Answer
}

func (s *Server) answerApproval(ctx context.Context, in *answerInput) (*body[client.Answered], error) {
	answered, err := s.Policy.Approvals.Answer(ctx, in.ID, in.Body)
	return &body[client.Answered]{answered}, err
}

func (s *Server) requestApproval(ctx context.Context, in *sandboxChange[client.ApprovalRequest]) (*body[client.Approval], error) {
	if foldWord(in.Body.Kind) == client.ApprovalFiles || in.Body.Paths != nil {
		return s.offerFiles(ctx, in.Body)
	}
	if foldWord(in.Body.Kind) == client.ApprovalImage {
		return s.requestImage(ctx, in.Body)
	}
	approval, err := s.Policy.Approvals.Request(s.guardOf(ctx), callerOf(ctx).Name, in.Body)
	return &body[client.Approval]{approval}, err
}

type awaitInput struct {
	Ref   string `path:"ref" doc:"The sandbox's ID, its name or local:name."`
	ID    string `path:"id"`
	WaitS int    `query:"wait_s" minimum:"0" maximum:"86400" doc:"How long to wait while it is pending."`
}

func (s *Server) awaitApproval(ctx context.Context, in *awaitInput) (*body[client.Approval], error) {
	patience, cancel := context.WithTimeout(ctx, time.Duration(in.WaitS)*time.Second)
	defer cancel()
	approval, err := s.Policy.Approvals.Await(patience, s.guardOf(ctx), foldWord(in.ID))
	if fault.Is(err, fault.NotFound) && s.Puller != nil {
		approval, err = s.Policy.Approvals.Await(patience, s.Puller.Asker(callerOf(ctx)), foldWord(in.ID))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return &body[client.Approval]{approval}, err
}
