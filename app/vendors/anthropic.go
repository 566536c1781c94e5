package vendors

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image"

	"belljar/app/client"
	"belljar/app/screen"
)

// notExecuted is the text that Anthropic fixes for a call that follows a failed one.
const notExecuted = "Not executed: an earlier computer action in this turn failed."

// toolUse is Anthropic's tool_use block.
type toolUse struct {
	ID, Name string
	Toolset  string `json:"toolset_name"`
	Input    json.RawMessage

	turn *Turn
}

func readAnthropic(t *Turn, item json.RawMessage) (call, error) {
	var kind struct{ Type string }
	if err := decode(item, &kind); err != nil || kind.Type != "tool_use" {
		return nil, err
	}
	use := &toolUse{turn: t}
	if err := decode(item, use); err != nil {
		return nil, err
	}
	if use.ID == "" {
		return nil, invalid("A tool_use block needs its id.")
	}
	return use, nil
}

func (*toolUse) check() (what, warning string, err error) { return "", "", nil }

func (u *toolUse) run(ctx context.Context) any {
	t, result := u.turn, object{"type": "tool_result", "tool_use_id": u.ID}
	if u.Toolset != "" {
		result["toolset_name"] = u.Toolset
	}
	inSet := u.Toolset == "computer"
	if inSet && t.setFailed {
		result["is_error"], result["content"] = true, []object{textBlock(notExecuted)}
		return result
	}
	text, shot, err := u.dispatch(ctx)
	var blocks []object
	switch {
	case err != nil:
		// Anthropic takes no image in a result that is an error.
		result["is_error"], blocks, t.setFailed = true, []object{textBlock(t.failed(err))}, t.setFailed || inSet
	case shot != nil:
		blocks = []object{{"type": "image", "source": object{"type": "base64", "media_type": "image/" + shot.Format, "data": shot.Data}}}
	default:
		blocks = []object{textBlock(text)}
	}
	result["content"] = blocks
	return result
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func (u *toolUse) dispatch(ctx context.Context) (text string, shot *client.Screenshot, err error) {
	switch t := u.turn; {
	case u.Toolset == "computer" || u.Toolset == "" && u.Name == "computer":
		return u.computer(ctx)
	case u.Toolset != "":
		err = invalid("There is no toolset %.40q here.", u.Toolset)
	case u.Name == "bash":
		text, err = t.bash(ctx, u.Input)
	case u.Name == oldEditor || u.Name == newEditor:
		text, err = t.edit(ctx, u.Name, u.Input)
	default:
		err = invalid("There is no tool %.40q here.", u.Name).WithHint("The tools are computer, bash, %s and %s.", oldEditor, newEditor)
	}
	return text, nil, err
}

// computerInput has the fields of every version of the computer tool.
type computerInput struct {
	Action     string
	Coordinate *point
	Start      *point `json:"start_coordinate"`
	Text       *string
	Key        string
	Direction  string   `json:"scroll_direction"`
	Amount     *float64 `json:"scroll_amount"`
	Repeat     float64
	Duration   *float64
	Region     []float64
}

func (u *toolUse) computer(ctx context.Context) (text string, shot *client.Screenshot, err error) {
	t := u.turn
	var in computerInput
	if err := arguments(u.Input, &in); err != nil {
		return "", nil, err
	}
	if in.Action = fold(in.Action); u.Toolset != "" {
		in.Action = fold(u.Name)
	}
	s, look := script{view: t.view}, t.view.settled()
	switch in.Action {
	case "cursor_position":
		at, err := t.Computer.Pointer(ctx)
		at = t.view.toModel(at)
		return fmt.Sprintf("X=%d, Y=%d", at.X, at.Y), nil, err
	case "screenshot":
	case "zoom":
		s.fail(t.view.zoom(look, in.Region))
	default:
		in.translate(&s, func() image.Point {
			at, err := t.Computer.Pointer(ctx)
			s.fail(err)
			return at
		})
		if !or(t.Options.Screenshot, u.Toolset == "") {
			look = nil
		}
	}
	if s.err != nil {
		return "", nil, s.err
	}
	if shot, err = t.act(ctx, s.actions, look); err == nil && shot != nil && len(shot.Data) > claudeImageBytes {
		shot, err = t.act(ctx, nil, &screen.Options{Format: screen.JPEG, Region: look.Region, Size: look.Size})
	}
	return "OK", shot, err
}

// zoom shows the screen's own pixels between two corners, as large as a screenshot.
func (v view) zoom(look *screen.Options, corners []float64) error {
	if len(corners) != 4 {
		return invalid("A zoom needs a region of four numbers: x0, y0, x1, y1.")
	}
	region := image.Rectangle{Min: v.scale(corners[0], corners[1]), Max: v.scale(corners[2], corners[3])}
	if region.Empty() || !region.In(image.Rectangle{Max: v.screen}) {
		return invalid("The region must be a top left and a bottom right corner within %d×%d.", v.space.X, v.space.Y)
	}
	look.Region, look.Size = region, fit(region.Size(), v.sent)
	return nil
}

func (in computerInput) translate(s *script, pointer func() image.Point) {
	text := cmp.Or(or(in.Text, ""), in.Key)
	var hold []string
	if text != "" {
		hold = []string{text}
	}
	if c, ok := clicks[in.Action]; ok {
		s.click(in.Coordinate, c.button, c.count, hold)
		return
	}
	switch in.Action {
	case "mouse_move":
		s.move(or(in.Coordinate, point{}))
	case "left_click_drag":
		if end := s.pixel(or(in.Coordinate, point{})); in.Start != nil {
			s.drag(hold, s.pixel(*in.Start), end)
		} else {
			s.drag(hold, pointer(), end)
		}
	case "left_mouse_down", "left_mouse_up":
		if in.Coordinate != nil {
			s.move(*in.Coordinate)
		}
		s.add(client.Action{Type: in.Action[len("left_"):]})
	case "scroll":
		if or(in.Amount, -1) < 0 {
			s.fail(invalid("A scroll needs a scroll_amount of 0 or more."))
		}
		s.scroll(in.Coordinate, s.direction(in.Direction).Mul(whole(or(in.Amount, 0))), hold)
	case "type":
		s.write(in.Text)
	case "key":
		s.add(client.Action{Type: client.ActionKey, Keys: text, Repeat: whole(in.Repeat)})
	case "hold_key":
		s.add(client.Action{Type: client.ActionKeyDown, Key: text})
		s.wait(or(in.Duration, 1))
		s.add(client.Action{Type: client.ActionKeyUp, Key: text})
	case "wait":
		s.wait(or(in.Duration, 1))
	default:
		s.fail(invalid("The computer has no action %.40q.", in.Action))
	}
}
