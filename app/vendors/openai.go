package vendors

import (
	"cmp"
	"context"
	"encoding/json"
	"image"
	"strings"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/keys"
)

// computerCall is OpenAI's item. The preview tool has Action, and the later one Actions.
type computerCall struct {
	CallID  string `json:"call_id"`
	Action  json.RawMessage
	Actions []json.RawMessage
	Checks  []struct {
		ID      string `json:"id"`
		Code    string `json:"code,omitempty"`
		Message string `json:"message,omitempty"`
	} `json:"pending_safety_checks"`

	turn   *Turn
	script script
}

func readOpenAI(t *Turn, item json.RawMessage) (call, error) {
	var kind struct{ Type string }
	if err := decode(item, &kind); err != nil || kind.Type != "computer_call" {
		return nil, err
	}
	c := &computerCall{turn: t, script: script{view: t.view}}
	if err := decode(item, c); err != nil {
		return nil, err
	}
	if c.CallID == "" {
		return nil, invalid("A computer_call item needs its call_id.")
	}
	if len(c.Actions) == 0 {
		c.Actions = append(c.Actions, c.Action)
	}
	for _, raw := range c.Actions {
		var a openAIAction
		c.script.fail(arguments(raw, &a))
		a.translate(&c.script)
	}
	return c, nil
}

func (c *computerCall) check() (what, warning string, err error) {
	var warnings []string
	for _, check := range c.Checks {
		warnings = append(warnings, cmp.Or(strings.TrimSpace(check.Message), check.Code, unexplained))
	}
	return inWords(c.script.actions), strings.Join(warnings, " "), nil
}

const unexplained = "It gave no reason."

func (c *computerCall) run(ctx context.Context) any {
	t := c.turn
	if t.failure != "" {
		c.script.fail(invalid("%s", notExecuted))
	}
	png, _ := t.actAndLook(ctx, c.script.actions, c.script.err)
	output := object{"type": "computer_screenshot", "image_url": "data:image/png;base64," + png, "detail": "original"}
	if t.Options.CurrentURL {
		output["current_url"] = t.Memory.opened("")
	}
	result := object{"type": "computer_call_output", "call_id": c.CallID, "output": output}
	if len(c.Checks) > 0 {
		result["acknowledged_safety_checks"] = c.Checks
	}
	return result
}

type openAIAction struct {
	Type, Button string
	X, Y         *float64
	Keys         []string
	Path         []point
	ScrollX      float64 `json:"scroll_x"`
	ScrollY      float64 `json:"scroll_y"`
	Text         *string
}

func (a openAIAction) translate(s *script) {
	switch at := (point{a.X, a.Y}); fold(a.Type) {
	case "click":
		s.click(&at, strings.Replace(fold(a.Button), "wheel", "middle", 1), 1, a.Keys)
	case "double_click":
		s.click(&at, "left", 2, a.Keys)
	case "drag":
		path := make([]image.Point, len(a.Path))
		for i, p := range a.Path {
			path[i] = s.pixel(p)
		}
		s.drag(a.Keys, path...)
	case "move":
		if len(a.Keys) == 0 {
			s.move(at)
			return
		}
		s.add(client.Action{Type: client.ActionKeyDown, Key: keys.Join(a.Keys)})
		s.move(at)
		s.add(client.Action{Type: client.ActionKeyUp, Key: keys.Join(a.Keys)})
	case "scroll":
		pixels := s.view.scale(a.ScrollX, a.ScrollY)
		s.scroll(&at, image.Pt(actions.Notches(float64(pixels.X)), actions.Notches(float64(pixels.Y))), a.Keys)
	case "keypress":
		s.key(keys.Join(a.Keys))
	case "type":
		s.write(a.Text)
	case "wait":
		s.wait(2)
	case "screenshot":
	default:
		s.fail(invalid("The computer has no action %.40q.", a.Type))
	}
}
