package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type openAI struct{ preview bool }

type item struct {
	Type, Role       string
	CallID           string                `json:"call_id"`
	EncryptedContent string                `json:"encrypted_content"`
	Pending          []struct{ ID string } `json:"pending_safety_checks"`
	Acknowledged     []struct{ ID string } `json:"acknowledged_safety_checks"`
	Output           picture
	Content          json.RawMessage
}

type picture struct {
	Type     string
	ImageURL string `json:"image_url"`
}

func (o *openAI) read(r *http.Request, body []byte) (pictures []string, err error) {
	var request struct {
		Model, Truncation string
		Store             *bool
		Tools             []object
		Input             []item
	}
	if err := json.Unmarshal(body, &request); err != nil || len(request.Tools) == 0 || len(request.Input) == 0 {
		return nil, fmt.Errorf("no tools or no input: %w", err)
	}
	var must rules
	must.need(r.URL.Path == "/v1/responses" && r.Header.Get("Authorization") == "Bearer "+Key, "wrong path or key")
	must.need(r.Header.Get("OpenAI-Organization") == "", "an organization from the environment")
	must.need(request.Store != nil && !*request.Store, "the conversation would be stored")
	if o.preview = request.Model == "computer-use-preview"; o.preview {
		must.need(request.Tools[0]["type"] == "computer_use_preview" && request.Tools[0]["environment"] == "linux" && request.Truncation == "auto", "the preview needs its tool and truncation")
	} else {
		must.need(request.Tools[0]["type"] == "computer" && len(request.Tools[0]) == 1, "the computer tool takes no size")
	}
	open, reasoned := map[string]item{}, false
	for i, it := range request.Input {
		shown := []picture{it.Output}
		switch it.Type {
		case "reasoning":
			reasoned = true
			must.need(it.EncryptedContent != "", "input.%d: items are not stored", i)
		case "computer_call":
			must.need(reasoned, "input.%d: a computer_call without its reasoning item", i)
			open[it.CallID] = it
		case "computer_call_output":
			call, asked := open[it.CallID]
			must.need(asked && it.Output.Type == "computer_screenshot" && it.Output.ImageURL != "", "input.%d: no such call, or no screenshot", i)
			must.need(slices.Equal(call.Pending, it.Acknowledged), "input.%d: a safety check is not acknowledged", i)
			delete(open, it.CallID)
			reasoned = false
		default:
			must.need(it.Role != "" && len(it.Content) > 0, "input.%d is no message", i)
			_ = json.Unmarshal(it.Content, &shown) // It may be plain text.
		}
		for _, p := range shown {
			if _, data, ok := strings.Cut(p.ImageURL, ";base64,"); ok {
				pictures = append(pictures, data)
			}
		}
	}
	must.need(len(open) == 0, "a computer_call has no output")
	return pictures, must.first
}

func (o *openAI) reply(turn Turn, number int) object {
	said := object{"type": "output_text", "text": turn.Say, "annotations": []any{}}
	if turn.Refuse {
		said = object{"type": "refusal", "refusal": turn.Say}
	}
	output := []object{
		{"type": "reasoning", "id": fmt.Sprint("rs_", number), "summary": []any{}, "encrypted_content": "sealed"},
		{"type": "message", "id": fmt.Sprint("msg_", number), "role": "assistant", "status": "completed", "content": []object{said}},
	}
	var actions []object
	if turn.Type != "" {
		actions = append(actions, object{"type": "type", "text": turn.Type})
	}
	if turn.Click != nil {
		actions = append(actions, object{"type": "click", "button": "left", "x": turn.Click.X, "y": turn.Click.Y})
	}
	if actions != nil {
		call := object{"type": "computer_call", "id": fmt.Sprint("cu_", number), "call_id": fmt.Sprint("call_", number), "status": "completed", "actions": actions}
		if o.preview {
			delete(call, "actions")
			call["action"] = actions[0]
		}
		if turn.Safety != "" {
			call["pending_safety_checks"] = []object{{"id": fmt.Sprint("sc_", number), "code": "malicious_instructions", "message": turn.Safety}}
		}
		output = append(output, call)
	}
	response := object{
		"id": fmt.Sprint("resp_", number), "object": "response", "status": "completed", "output": output,
		"usage": object{"input_tokens": Tokens - 100, "output_tokens": 100, "total_tokens": Tokens},
	}
	if turn.CutOff {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return response
}

func (*openAI) failure(turn Turn) object {
	return object{"error": object{"type": "error", "code": turn.Code, "message": turn.Say}}
}
