package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
)

type gemini struct{}

type part struct {
	Text, ThoughtSignature string
	InlineData             *struct{ Data string }
	FunctionCall           *function
	FunctionResponse       *function
}

type function struct {
	ID, Name       string
	Args, Response object
	Parts          []part
}

var geminiPath = regexp.MustCompile(`^/v1beta/models/[\w.-]+:generateContent$`)

func (gemini) read(r *http.Request, body []byte) (pictures []string, err error) {
	var request struct {
		Tools    []struct{ ComputerUse struct{ Environment string } }
		Contents []struct {
			Role  string
			Parts []part
		}
	}
	if err := json.Unmarshal(body, &request); err != nil || len(request.Tools) == 0 || len(request.Contents) == 0 {
		return nil, fmt.Errorf("no tools or no contents: %w", err)
	}
	var must rules
	must.need(geminiPath.MatchString(r.URL.Path) && r.Header.Get("X-Goog-Api-Key") == Key, "wrong path or key")
	must.need(request.Tools[0].ComputerUse.Environment != "", "the tool needs an environment")
	must.need(request.Contents[len(request.Contents)-1].Role == "user", "the user speaks last")
	var open []*function
	for i, content := range request.Contents {
		var calls, responses []*function
		must.need(len(content.Parts) > 0, "contents.%d is empty", i)
		for _, p := range content.Parts {
			must.need(p.Text != "" || p.InlineData != nil || p.FunctionCall != nil || p.FunctionResponse != nil, "contents.%d has a part without data", i)
			shown := []part{p}
			if p.FunctionCall != nil {
				must.need(calls != nil || p.ThoughtSignature == thoughtSignature, "contents.%d: the first call lacks its thought_signature", i)
				calls = append(calls, p.FunctionCall)
			}
			if p.FunctionResponse != nil {
				responses, shown = append(responses, p.FunctionResponse), p.FunctionResponse.Parts
			}
			for _, inner := range shown {
				if inner.InlineData != nil {
					pictures = append(pictures, inner.InlineData.Data)
				}
			}
		}
		must.need(len(responses) == len(open), "contents.%d has %d responses to %d calls", i, len(responses), len(open))
		for j := range min(len(responses), len(open)) {
			responses[j].mustAnswer(open[j], &must)
		}
		open = calls
	}
	return pictures, must.first
}

func (f *function) mustAnswer(call *function, must *rules) {
	must.need(f.Name == call.Name && f.ID == call.ID && f.Response["url"] != nil, "the response to %s lacks its name, id or url", call.ID)
	must.need(call.Args["safety_decision"] == nil || fmt.Sprint(f.Response["safety_acknowledgement"]) == "true", "the safety decision of %s is not acknowledged", call.ID)
}

const thoughtSignature = "c2lnbmVk"

func (gemini) reply(turn Turn, number int) object {
	var parts []object
	call := func(name string, args object) {
		if turn.Safety != "" {
			args["safety_decision"] = object{"decision": "require_confirmation", "explanation": turn.Safety}
		}
		parts = append(parts, object{"functionCall": object{"id": fmt.Sprintf("fc_%d_%d", number, len(parts)), "name": name, "args": args}})
		parts[0]["thoughtSignature"] = thoughtSignature
	}
	if turn.Type != "" {
		call("type", object{"text": turn.Type})
	}
	if turn.Click != nil {
		call("click", object{"x": turn.Click.X, "y": turn.Click.Y})
	}
	if turn.Say != "" {
		parts = append([]object{{"text": turn.Say}}, parts...)
	}
	candidate := object{"content": object{"role": "model", "parts": parts}, "finishReason": "STOP"}
	switch {
	case turn.CutOff:
		candidate["finishReason"] = "MAX_TOKENS"
	case turn.Refuse:
		candidate = object{"finishReason": "SAFETY"}
	}
	return object{"candidates": []object{candidate}, "usageMetadata": object{"totalTokenCount": Tokens}}
}

func (gemini) failure(turn Turn) object {
	details := []object{}
	if turn.RetryAfter != "" {
		details = append(details, object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": turn.RetryAfter + "s"})
	}
	return object{"error": object{"code": turn.Status, "status": turn.Code, "message": turn.Say, "details": details}}
}
