package api

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/recording"
)

const (
	linesType = "application/jsonl"
	htmlType  = "text/html; charset=utf-8"
	apngType  = "image/apng"
)

var timelineKinds = []string{
	client.KindLifecycle, client.KindAction, client.KindExec, client.KindFile, client.KindNetwork,
	client.KindSecret, client.KindApproval, client.KindTakeover, client.KindAlert, client.KindTrimmed,
}

func (s *Server) registerTimeline() {
	need, tags := ownerOnly.orTicket(GrantOwner).orDeleted(), []string{"Timeline"}
	register(s, need, huma.Operation{
		OperationID: "get-timeline", Method: http.MethodGet, Path: sandboxPath + "/timeline", Tags: tags,
		Summary: "Read what happened in a sandbox, or wait for more",
	}, s.getTimeline)
	register(s, need, huma.Operation{
		OperationID: "get-thumbnail", Method: http.MethodGet, Path: sandboxPath + "/timeline/thumbnails/{thumbnail}", Tags: tags,
		Summary:   "Get the picture that an entry names",
		Responses: map[string]*huma.Response{"200": {Description: "The picture", Content: rawContent("image/jpeg")}},
	}, s.getThumbnail)
	register(s, need, huma.Operation{
		OperationID: "verify-timeline", Method: http.MethodGet, Path: sandboxPath + "/timeline/verify", Tags: tags,
		Summary: "Look for an edited, dropped or cut-off entry",
	}, s.verifyTimeline)
	register(s, need, huma.Operation{
		OperationID: "export-timeline", Method: http.MethodGet, Path: sandboxPath + "/timeline/export", Tags: tags,
		Summary:   "Get the whole timeline as one file",
		Responses: map[string]*huma.Response{"200": {Description: "The file", Content: rawContent(linesType, htmlType)}},
	}, s.exportTimeline)
	register(s, need, huma.Operation{
		OperationID: "get-recording", Method: http.MethodGet, Path: sandboxPath + "/recording", Tags: tags,
		Summary:   "Get the screen of a sandbox that was made with record",
		Responses: map[string]*huma.Response{"200": {Description: "An animated PNG", Content: rawContent(apngType)}},
	}, s.getRecording)
}

type timelineInput struct {
	Ref    string `path:"ref" doc:"The sandbox's ID, its name or local:name; or a deleted one's ID."`
	After  int64  `query:"after" minimum:"0" doc:"Only entries with a higher seq."`
	Before int64  `query:"before" minimum:"0" doc:"Only entries with a lower seq."`
	Limit  int    `query:"limit" minimum:"0" maximum:"1000" doc:"200 if left out."`
	Newest bool   `query:"newest" doc:"Take the page from the end of the range."`
	Kind   string `query:"kind" doc:"The kinds wanted, joined by commas."`
	WaitMS int    `query:"wait_ms" minimum:"0" maximum:"60000" doc:"How long to wait for an entry if there is none."`
}

func (s *Server) getTimeline(ctx context.Context, in *timelineInput) (*body[client.TimelinePage], error) {
	query := client.TimelineQuery{After: in.After, Before: in.Before, Limit: in.Limit, Newest: in.Newest, Wait: time.Duration(in.WaitMS) * time.Millisecond}
	query.Kinds = strings.Fields(strings.ReplaceAll(foldWord(in.Kind), ",", " "))
	for _, kind := range query.Kinds {
		if !slices.Contains(timelineKinds, kind) {
			return nil, invalidf("There is no kind of entry called %.40q.", kind).WithHint("The kinds are %s.", strings.Join(timelineKinds, ", "))
		}
	}
	record, err := s.History.Find(sandboxIDOf(ctx))
	if err != nil {
		return nil, err
	}
	deleted := !record.Summary().DeletedAt.IsZero()
	page, err := record.Page(ctx, query)
	page.Deleted = deleted
	return &body[client.TimelinePage]{page}, err
}

type thumbnailInput struct {
	Ref       string `path:"ref" doc:"The sandbox's ID, its name or local:name; or a deleted one's ID."`
	Thumbnail string `path:"thumbnail"`
}

type thumbnailOutput struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (s *Server) getThumbnail(ctx context.Context, in *thumbnailInput) (*thumbnailOutput, error) {
	record, err := s.History.Find(sandboxIDOf(ctx))
	if err != nil {
		return nil, err
	}
	data, err := record.Thumbnail(foldWord(in.Thumbnail))
	return &thumbnailOutput{"image/jpeg", data}, err
}

func (s *Server) verifyTimeline(ctx context.Context, _ *sandboxRef) (*body[client.TimelineVerdict], error) {
	record, err := s.History.Find(sandboxIDOf(ctx))
	if err != nil {
		return nil, err
	}
	verdict, err := record.Verify()
	return &body[client.TimelineVerdict]{verdict}, err
}

type exportInput struct {
	Ref    string `path:"ref" doc:"The sandbox's ID, its name or local:name; or a deleted one's ID."`
	Format string `query:"format" doc:"jsonl (the default) or html."`
}

func (s *Server) exportTimeline(ctx context.Context, in *exportInput) (*huma.StreamResponse, error) {
	record, err := s.History.Find(sandboxIDOf(ctx))
	if err != nil {
		return nil, err
	}
	switch name := record.Summary().Name; foldWord(in.Format) {
	case "", client.ExportJSONLines:
		return s.attachment(name+"-timeline.jsonl", linesType, func(w http.ResponseWriter) error { return record.WriteLines(w) }), nil
	case client.ExportHTML:
		return s.attachment(name+"-timeline.html", htmlType, func(w http.ResponseWriter) error { return record.WriteHTML(w, name) }), nil
	}
	return nil, invalidf("There is no format %.40q.", in.Format).WithHint("Use jsonl or html.")
}

func (s *Server) getRecording(ctx context.Context, _ *sandboxRef) (*huma.StreamResponse, error) {
	record, err := s.History.Find(sandboxIDOf(ctx))
	if err != nil {
		return nil, err
	}
	name := record.Summary().Name
	return s.attachment(name+"-recording.png", apngType, func(w http.ResponseWriter) error {
		player, err := recording.Open(record.RecordingDir())
		if errors.Is(err, recording.ErrEmpty) {
			return fault.New(fault.NotFound, "Sandbox %s has no recording.", name).
				WithHint("Only one that was made with record (`belljar up --record`) has, once it has started.")
		} else if err != nil {
			return err
		}
		defer player.Close()
		return player.Play(w)
	}), nil
}

// attachment answers with a file to be saved.
func (s *Server) attachment(name, mediaType string, write func(http.ResponseWriter) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		r, w := humago.Unwrap(call)
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		if err := write(w); err != nil {
			s.fail(w, r, err)
		}
	}}
}
