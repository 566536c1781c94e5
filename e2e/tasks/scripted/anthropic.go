package scripted

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

type anthropic struct {
	toolset bool
	// signature binds the next thinking block to the conversation so far.
	signature string
}

type block struct {
	Type, Text, ID, Signature string
	ToolUseID                 string `json:"tool_use_id"`
	ToolsetName               string `json:"toolset_name"`
	IsError                   bool   `json:"is_error"`
	Source                    struct{ Data string }
	Content                   []block
}

type message struct {
	Role    string
	Content []block
}

func sign(prefix []message) string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, prefix))) }

func (a *anthropic) read(r *http.Request, body []byte) (pictures []string, err error) {
	var request struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Tools     []object
		Messages  []message
	}
	if err := json.Unmarshal(body, &request); err != nil || len(request.Tools) == 0 || len(request.Messages) == 0 {
		return nil, fmt.Errorf("no tools or no messages: %w", err)
	}
	var must rules
	must.need(r.URL.Path == "/v1/messages" && r.Header.Get("Authorization") == "Bearer "+Key && r.Header.Get("Anthropic-Version") != "", "wrong path, key or version")
	must.need(request.Model != "" && request.MaxTokens > 0, "model and max_tokens are required")
	tool := request.Tools[0]
	beta := map[any]string{"computer_20250124": "computer-use-2025-01-24", "computer_20251124": "computer-use-2025-11-24"}[tool["type"]]
	if a.toolset = tool["type"] == "computer_toolset_20260801"; a.toolset {
		must.need(len(tool) == 1 && !strings.Contains(request.Model, "-4-"), "the toolset takes no name and no size, and no old model takes it")
	} else {
		must.need(beta != "" && r.Header.Get("Anthropic-Beta") == beta && tool["name"] == "computer" && tool["display_width_px"] != nil, "the tool needs its beta, name and size")
	}
	must.need(request.Messages[0].Role == "user" && request.Messages[len(request.Messages)-1].Role == "user", "the user speaks first and last")
	var open []block
	for i, m := range request.Messages {
		must.need(len(m.Content) > 0, "messages.%d is empty", i)
		for j, call := range open {
			must.need(m.Role == "user" && j < len(m.Content) && m.Content[j].ToolUseID == call.ID && m.Content[j].ToolsetName == call.ToolsetName,
				"messages.%d: %s has no tool_result, with its toolset_name, right after it", i, call.ID)
		}
		answered := len(open)
		open = nil
		for j, b := range m.Content {
			must.need(b.Type != "tool_result" || j < answered, "messages.%d: a tool_result without its tool_use", i)
			must.need(b.Type != "thinking" || b.Signature == sign(request.Messages[:i]), "messages.%d: what came before a thinking block has changed", i)
			if b.Type == "tool_use" {
				open = append(open, b)
			}
			pictures = append(pictures, b.pictures(&must)...)
		}
	}
	a.signature = sign(request.Messages)
	return pictures, must.first
}

func (b block) pictures(must *rules) (pictures []string) {
	for _, part := range slices.Concat([]block{b}, b.Content) {
		must.need(part.Type != "text" || part.Text != "", "an empty text block")
		if part.Type == "image" {
			must.need(!b.IsError, "an error's content must be text")
			pictures = append(pictures, part.Source.Data)
		}
	}
	return pictures
}

func (a *anthropic) reply(turn Turn, number int) object {
	content := []object{{"type": "thinking", "thinking": "Hm.", "signature": a.signature}, {"type": "text", "text": turn.Say}}
	stop := "end_turn"
	call := func(name string, input object) object {
		stop = "tool_use"
		content = append(content, object{"type": "tool_use", "id": fmt.Sprintf("toolu_%d_%d", number, len(content)), "name": name, "input": input})
		return content[len(content)-1]
	}
	act := func(action string, input object) {
		if a.toolset {
			call(action, input)["toolset_name"] = "computer"
		} else {
			input["action"] = action
			call("computer", input)
		}
	}
	if turn.Type != "" {
		act("type", object{"text": turn.Type})
	}
	if turn.Click != nil {
		act("left_click", object{"coordinate": []int{turn.Click.X, turn.Click.Y}})
	}
	if a.toolset && stop == "tool_use" {
		act("screenshot", object{})
	}
	if turn.Bash != "" {
		call("bash", object{"command": turn.Bash})
	}
	switch {
	case turn.CutOff:
		stop = "max_tokens"
	case turn.Refuse:
		stop = "refusal"
	}
	return object{
		"id": fmt.Sprint("msg_", number), "type": "message", "role": "assistant", "content": content, "stop_reason": stop,
		"usage": object{"input_tokens": 200, "cache_read_input_tokens": Tokens - 300, "output_tokens": 100},
	}
}

func (*anthropic) failure(turn Turn) object {
	return object{"type": "error", "error": object{"type": turn.Code, "message": turn.Say}}
}
