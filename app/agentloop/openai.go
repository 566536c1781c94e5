package agentloop

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
)

// blankPixel stands in for an old screenshot, as a computer_call_output must have one.
const blankPixel = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="

// gpt sends the whole conversation each time, and has the vendor store none of it:
// behind previous_response_id, no screenshot could be taken out.
type gpt struct {
	service responses.ResponseService
	request responses.ResponseNewParams
	album   *album
	last    *responses.Response
}

func newOpenAI(s setup) *gpt {
	g := &gpt{
		album: s.album,
		// Unlike a client, a service reads nothing from the environment.
		service: responses.NewResponseService(option.WithAPIKey(s.Key), option.WithBaseURL(s.BaseURL), option.WithHTTPClient(s.http), option.WithMaxRetries(0)),
		request: responses.ResponseNewParams{
			Model: s.Model, Instructions: openai.String(s.instructions()), MaxOutputTokens: openai.Int(int64(s.ReplyTokens)),
			Store: openai.Bool(false), Include: []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent},
			Tools: []responses.ToolUnionParam{{OfComputer: new(responses.NewComputerToolParam())}},
		},
	}
	if strings.HasPrefix(s.Model, "computer-use-preview") {
		g.request.Truncation = responses.ResponseNewParamsTruncationAuto
		g.request.Tools[0] = responses.ToolUnionParam{OfComputerUsePreview: &responses.ComputerUsePreviewToolParam{
			DisplayWidth: int64(s.view.size.Width), DisplayHeight: int64(s.view.size.Height),
			Environment: responses.ComputerUsePreviewToolEnvironment(strings.TrimSuffix(s.view.os, "os")), // It calls macOS mac.
		}}
	}
	return g
}

// add takes an item as it is to be sent, so that fields which the SDK does not know survive.
func (g *gpt) add(item any) {
	g.request.Input.OfInputItemList = append(g.request.Input.OfInputItemList, param.Override[responses.ResponseInputItemUnionParam](item))
}

func (g *gpt) say(text string, png []byte) {
	content := []map[string]string{{"type": "input_text", "text": text}}
	if png != nil {
		content = append(content, map[string]string{"type": "input_image", "detail": "original", "image_url": "data:image/png;base64," + base64.StdEncoding.EncodeToString(png)})
		g.album.add(func() { content[1] = map[string]string{"type": "input_text", "text": omitted} })
	}
	g.add(map[string]any{"type": "message", "role": "user", "content": content})
}

func (g *gpt) ask(ctx context.Context) (*reply, error) {
	response, err := g.service.New(ctx, g.request)
	if rejected, ok := errors.AsType[*openai.Error](err); ok {
		return nil, &rejection{status: rejected.StatusCode, message: rejected.Message, final: rejected.Code == "insufficient_quota"}
	}
	if err != nil {
		return nil, err
	}
	if response.Status == responses.ResponseStatusFailed {
		statuses := map[responses.ResponseErrorCode]int{"server_error": http.StatusInternalServerError, "rate_limit_exceeded": http.StatusTooManyRequests}
		return nil, &rejection{status: cmp.Or(statuses[response.Error.Code], http.StatusBadRequest), message: response.Error.Message}
	}
	g.last = response
	r := &reply{tokens: int(response.Usage.InputTokens + response.Usage.OutputTokens), cutOff: response.Status != responses.ResponseStatusCompleted}
	if response.IncompleteDetails.Reason == "content_filter" {
		r.refusal = "a content filter ended the reply."
	}
	var calls []json.RawMessage
	for _, item := range response.Output {
		switch item.Type {
		case "message":
			for _, part := range item.AsMessage().Content {
				r.add(part.Text)
				r.refusal = cmp.Or(r.refusal, part.Refusal)
			}
		case "computer_call":
			calls, r.actions = append(calls, json.RawMessage(item.RawJSON())), append(r.actions, actionsOf(item.RawJSON())...)
			r.checked = r.checked || len(item.AsComputerCall().PendingSafetyChecks) > 0
		}
	}
	r.calls = calls
	return r, nil
}

func actionsOf(call string) (words []string) {
	var c struct {
		Action  map[string]any
		Actions []map[string]any
	}
	_ = json.Unmarshal([]byte(call), &c) // The route tells the model what is wrong with it.
	if len(c.Actions) == 0 {
		c.Actions = append(c.Actions, c.Action)
	}
	for _, action := range c.Actions {
		words = append(words, inWords("screenshot", action))
	}
	return words
}

func (g *gpt) answer(results json.RawMessage) error {
	var items []map[string]any
	if err := json.Unmarshal(results, &items); err != nil {
		return err
	}
	for _, item := range g.last.Output {
		g.add(json.RawMessage(item.RawJSON()))
	}
	for _, item := range items {
		if output, ok := item["output"].(map[string]any); ok {
			g.album.add(func() { output["image_url"] = blankPixel })
		}
		g.add(item)
	}
	return nil
}
