package vendors

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"belljar/app/actions"
	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/keys"
)

const searchPage = "https://www.google.com/"

// functionCall is Gemini's: by itself, in a Part, or as a step of an interaction.
type functionCall struct {
	Type, ID, Name  string
	Args, Arguments json.RawMessage

	turn   *Turn
	inPart bool
	args   geminiArgs
	script script
	// url is where the browser is to go.
	url string
}

// geminiArgs has the arguments of both vocabularies.
type geminiArgs struct {
	X, Y                *float64
	StartX              *float64 `json:"start_x"`
	StartY              *float64 `json:"start_y"`
	EndX                *float64 `json:"end_x"`
	EndY                *float64 `json:"end_y"`
	DestinationX        *float64 `json:"destination_x"`
	DestinationY        *float64 `json:"destination_y"`
	Text                *string
	Enter               *bool    `json:"press_enter"`
	Clear               *bool    `json:"clear_before_typing"`
	Pixels              *float64 `json:"magnitude_in_pixels"`
	Magnitude, Seconds  *float64
	Direction, Key, URL string
	Keys                json.RawMessage
	Intent              string
	Safety              *safetyDecision `json:"safety_decision"`
}

type safetyDecision struct{ Decision, Explanation string }

func readGemini(t *Turn, item json.RawMessage) (call, error) {
	var part struct {
		Type  string
		Camel json.RawMessage `json:"functionCall"`
		Snake json.RawMessage `json:"function_call"`
	}
	if err := decode(item, &part); err != nil || part.Type != "" && part.Type != "function_call" {
		return nil, err
	}
	c := &functionCall{turn: t, script: script{view: t.view}}
	for _, inner := range []json.RawMessage{part.Camel, part.Snake} {
		if len(inner) > 0 && string(inner) != "null" {
			item, c.inPart = inner, true
		}
	}
	if err := decode(item, c); err != nil || c.Name == "" {
		return nil, err
	}
	// A safety decision that cannot be read fails the call, so it is never passed over.
	c.script.fail(arguments(c.Args, &c.args))
	c.script.fail(arguments(c.Arguments, &c.args))
	c.translate(&c.script, c.args)
	return c, nil
}

func (c *functionCall) check() (what, warning string, err error) {
	safety := or(c.args.Safety, safetyDecision{Decision: "regular"})
	switch fold(safety.Decision) {
	case "regular", "allow", "allowed":
		return "", "", nil
	case "require_confirmation":
		if what = inWords(c.script.actions); c.args.Intent != "" {
			what += ". Its stated intent: " + c.args.Intent
		}
		return what, cmp.Or(strings.TrimSpace(safety.Explanation), unexplained), nil
	}
	return "", "", fault.New(fault.Forbidden, "Gemini's safety decision is %.40q, so nothing was run. %.500s", safety.Decision, safety.Explanation).
		WithHint("Stop the run.")
}

func (c *functionCall) run(ctx context.Context) any {
	t, s := c.turn, &c.script
	if t.failure != "" {
		s.fail(invalid("%s", notExecuted))
	}
	if s.err == nil && len(s.actions) == 1 && s.actions[0].Type == client.ActionOpen {
		c.useOpenBrowser(ctx)
	}
	png, failure := t.actAndLook(ctx, s.actions, s.err)
	response := object{}
	if failure != "" {
		response["error"], c.url = failure, ""
	}
	response["url"] = t.Memory.opened(c.url)
	_, warning, _ := c.check()
	if c.Type == "function_call" {
		if warning != "" {
			response["safety_acknowledgement"] = true
		}
		text, _ := json.Marshal(response) // It holds only strings and a bool.
		return object{"type": "function_result", "name": c.Name, "call_id": c.ID, "result": []object{
			textBlock(string(text)), {"type": "image", "mime_type": "image/png", "data": png},
		}}
	}
	if warning != "" {
		response["safety_acknowledgement"] = "true"
	}
	result := object{"name": c.Name, "response": response, "parts": []object{{"inlineData": object{"mimeType": "image/png", "data": png}}}}
	if c.ID != "" {
		result["id"] = c.ID
	}
	if c.inPart {
		return object{"functionResponse": result}
	}
	return result
}

// useOpenBrowser keeps to the tab that is in front, if a browser is. A new tab would have no way back.
func (c *functionCall) useOpenBrowser(ctx context.Context) {
	s := &c.script
	windows, err := c.turn.Computer.Windows(ctx)
	if s.fail(err); !slices.ContainsFunc(windows, func(w client.Window) bool { return w.Focused && strings.HasSuffix(w.Title, " - Chromium") }) {
		return
	}
	if s.actions = nil; c.url != "" {
		s.key("ctrl+l")
		s.write(&c.url)
		s.key("Delete") // The browser may have completed it to another address.
		s.key("Enter")
	}
}

func (c *functionCall) translate(s *script, a geminiArgs) {
	name, at := fold(c.Name), point{a.X, a.Y}
	if name == "click" || name == "click_at" {
		name = "left_click"
	}
	if click, ok := clicks[name]; ok {
		s.click(&at, click.button, click.count, nil)
		return
	}
	switch name {
	case "move", "hover_at":
		s.move(at)
	case "mouse_down", "mouse_up":
		s.move(at)
		s.add(client.Action{Type: name})
	case "type", "type_text_at":
		a.write(s, name == "type_text_at")
	case "drag_and_drop":
		s.drag(nil, s.pixel(point{cmp.Or(a.StartX, a.X), cmp.Or(a.StartY, a.Y)}), s.pixel(point{cmp.Or(a.EndX, a.DestinationX), cmp.Or(a.EndY, a.DestinationY)}))
	case "scroll":
		a.scroll(s, at, a.Magnitude)
	case "scroll_at":
		a.scroll(s, at, new(or(a.Magnitude, 800)))
	case "scroll_document":
		if way := s.direction(a.Direction); way.X != 0 {
			a.scroll(s, point{new(500.0), new(500.0)}, new(500.0))
		} else {
			s.key(map[int]string{-1: "Page_Up", 1: "Page_Down"}[way.Y])
		}
	case "press_key", "hotkey", "key_combination":
		s.key(a.chord())
	case "key_down", "key_up":
		s.add(client.Action{Type: name, Key: a.chord()})
	case "wait":
		s.wait(or(a.Seconds, 1))
	case "wait_5_seconds":
		s.wait(5)
	case "take_screenshot":
	case "go_back":
		s.key("alt+Left")
	case "go_forward":
		s.key("alt+Right")
	case "open_web_browser":
		s.add(client.Action{Type: client.ActionOpen, Target: "browser"})
	case "search":
		c.navigate(s, searchPage)
	case "navigate":
		c.navigate(s, strings.TrimSpace(a.URL))
	case "open_app", "list_apps", "long_press":
		s.fail(invalid("%s is for phones, and this is a desktop.", name))
	default:
		s.fail(invalid("The computer has no function %.40q.", c.Name))
	}
}

var hasScheme = regexp.MustCompile(`^([a-zA-Z][\w+.-]*://|about:|data:)`)

func (c *functionCall) navigate(s *script, url string) {
	if url == "" || strings.ContainsAny(url, "\r\n\t") {
		s.fail(invalid("navigate needs a url, on one line."))
	}
	if c.url = url; !hasScheme.MatchString(url) {
		c.url = "https://" + url
	}
	s.add(client.Action{Type: client.ActionOpen, Target: c.url})
}

// write has other defaults for the legacy call, which also has a point.
func (a geminiArgs) write(s *script, legacy bool) {
	if legacy {
		s.click(&point{a.X, a.Y}, "left", 1, nil)
	}
	if or(a.Clear, legacy) {
		s.key("ctrl+a")
		s.key("Delete")
	}
	if s.write(a.Text); or(a.Enter, legacy) {
		s.key("Enter")
	}
}

// scroll goes by a magnitude on the grid if there is one, and otherwise by pixels.
func (a geminiArgs) scroll(s *script, at point, magnitude *float64) {
	way, pixels := s.direction(a.Direction), or(a.Pixels, 300)
	if magnitude != nil && a.Pixels == nil {
		span := s.view.scale(*magnitude, *magnitude)
		pixels = float64(span.X*way.X*way.X + span.Y*way.Y*way.Y)
	}
	s.scroll(&at, way.Mul(max(actions.Notches(pixels), 1)), nil)
}

// chord reads key, or keys as a list or as one text.
func (a geminiArgs) chord() string {
	var list []string
	var text string
	_, _ = arguments(a.Keys, &list), arguments(a.Keys, &text) // With neither, the action says that a key is missing.
	return cmp.Or(keys.Join(list), text, a.Key)
}
