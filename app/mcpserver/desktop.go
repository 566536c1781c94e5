package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"belljar/app/client"
	"belljar/app/settings"
)

type screenshotInput struct {
	Region *box `json:"region,omitempty" jsonschema:"A part of the screen to enlarge, for small text."`
	target
}

var screenshotTool = tool[screenshotInput]{
	name: "screenshot", title: "Look at the desktop", readOnly: true,
	description: "Shows the sandbox's desktop. You need none after act, which returns one itself.",
	serve: inSandbox(func(ctx context.Context, c *call, in screenshotInput) (*reply, error) {
		if in.Region == nil {
			return c.look(ctx, &reply{})
		}
		options, err := c.view().zoom(*in.Region)
		if err != nil {
			return nil, err
		}
		return c.lookAt(ctx, &reply{}, options)
	}),
}

const settleMS = 100

// look adds the whole screen to a reply.
func (c *call) look(ctx context.Context, r *reply) (*reply, error) {
	return c.lookAt(ctx, r, client.ScreenshotOptions{Scale: c.view().scale})
}

func (c *call) lookAt(ctx context.Context, r *reply, options client.ScreenshotOptions) (*reply, error) {
	options.SettleMS = new(settleMS)
	shot, err := c.Screenshot(ctx, c.sandbox.ID, options)
	if err != nil {
		return nil, err
	}
	return c.attach(ctx, r, shot, options), nil
}

type actInput struct {
	Actions []client.Action `json:"actions"`
	target
}

var actTool = tool[actInput]{
	name: "act", title: "Use the mouse and keyboard",
	description: `Runs actions on the sandbox's desktop in order, stops at the first that fails, and returns a screenshot once the screen has settled. ` +
		`A busy app may draw later, so look again before you repeat an action. ` +
		`Put all that you can foresee in one call. Coordinates are pixels of the screenshot. Each type takes only its own fields:
- open {target}: a URL, a file or an app. The browser's first window can take half a minute.
- click {x, y} or {element} (an id from elements); optional button, count (2 is a double click), hold (["shift"])
- type {text}: any Unicode, into what has the focus; \n is Enter and \t is Tab
- key {keys}: such as "Enter" or "ctrl+l"; optional repeat
- scroll {dx, dy} in notches, positive right and down; optional x, y, hold
- move {x, y}
- drag {path: [{x, y}, ...]}; optional button, hold
- mouse_down, mouse_up {button}; key_down, key_up {key}
- wait {ms}
Example: [{"type":"click","x":400,"y":300},{"type":"type","text":"hello"},{"type":"key","keys":"Enter"}]`,
	choices: map[string][]any{
		"type": {
			client.ActionOpen, client.ActionClick, client.ActionType, client.ActionKey, client.ActionScroll, client.ActionMove, client.ActionDrag,
			client.ActionMouseDown, client.ActionMouseUp, client.ActionKeyDown, client.ActionKeyUp, client.ActionWait,
		},
		"button": {"left", "middle", "right", "back", "forward"},
	},
	serve: inSandbox(act),
}

func act(ctx context.Context, c *call, in actInput) (_ *reply, err error) {
	v := c.view()
	for i, action := range in.Actions {
		if in.Actions[i], err = v.aim(action); err != nil {
			// The daemon lets go of held keys when it refuses a batch, as it does an empty one.
			_, _ = c.Act(ctx, c.sandbox.ID, client.ActionsRequest{})
			return nil, fmt.Errorf("actions[%d]: %w Nothing was run.", i, err)
		}
	}
	options := client.ScreenshotOptions{Scale: v.scale}
	answer, err := c.Act(ctx, c.sandbox.ID, client.ActionsRequest{Actions: in.Actions, Screenshot: &options})
	if err != nil {
		return nil, err
	}
	r := &reply{}
	if err := answer.Err(); err != nil {
		r.sayf("actions[%d] failed: %v Those before it were run, and none after it.", len(answer.Results)-1, err).failed()
	}
	return c.attach(ctx, r, answer.Screenshot, options), nil
}

var elementsTool = tool[target]{
	name: "elements", title: "Read the screen as text", readOnly: true,
	description: `Lists what is visible in the sandbox's browser and apps as text, a line each: id, role, "name", = "value", states and (x,y widthxheight). ` +
		`Use it to read a page exactly, and to click without guessing pixels: {"type":"click","element":"e7"} in act. Scroll to see more.`,
	serve: inSandbox(elements),
}

func elements(ctx context.Context, c *call, _ target) (*reply, error) {
	list, err := c.Elements(ctx, c.sandbox.ID)
	if client.IsCode(err, client.CodeUnsupported) {
		return nil, fmt.Errorf("%w Use screenshot and coordinates instead.", err)
	}
	if err != nil {
		return nil, err
	}
	if len(list.Elements) == 0 {
		return says("No window describes itself yet. If one is opening, ask again; otherwise use screenshot."), nil
	}
	v := c.view()
	for i, e := range list.Elements {
		list.Elements[i] = v.place(e)
	}
	outline, cut := c.firstLines(list.Outline())
	r := new(reply).say(outline)
	if cut || list.Truncated {
		r.say("There is more on the screen than is listed.")
	}
	return r, nil
}

// firstLines returns as many whole lines as a result may hold.
func (c *call) firstLines(text string) (lines string, cut bool) {
	most := settings.MCPTextBytes.In(c.config)
	if len(text) <= most {
		return text, false
	}
	return text[:strings.LastIndexByte(text[:most], '\n')+1], true
}

type viewerLinkInput struct {
	ViewOnly bool `json:"view_only,omitempty" jsonschema:"The link only watches."`
	target
}

var viewerLinkTool = tool[viewerLinkInput]{
	name: "viewer_link", title: "Get a link to the live desktop",
	description: "Returns a link for the user, which shows the sandbox live in a browser on their computer. " +
		"You see all that they type there, so for a password use ask_to_take_over.",
	serve: inSandbox(func(ctx context.Context, c *call, in viewerLinkInput) (*reply, error) {
		link, err := c.ViewerLink(ctx, c.sandbox.ID, client.ViewerLinkRequest{ViewOnly: in.ViewOnly})
		if err != nil {
			return nil, err
		}
		return says("%s\nGive the user this whole link. It can be opened for an hour, on their computer only.", link.URL), nil
	}),
}

var listSandboxesTool = tool[struct{}]{
	name: "list_sandboxes", title: "List the sandboxes", readOnly: true,
	description: "Lists the sandboxes that you may use, with what each may reach. " +
		"You need it only if the user wants you in one that they made: give its name as sandbox to the other tools.",
	serve: listSandboxes,
}

func listSandboxes(patience context.Context, s *session, _ struct{}) *reply {
	daemon, err := s.Connect(patience)
	if err != nil {
		return failure(stillStarting(patience, err, daemonStarting))
	}
	defer daemon.Close()
	list, err := daemon.List(patience)
	if err != nil {
		return failure(err)
	}
	own := s.own.Load()
	var lines []string
	for _, sandbox := range list.Sandboxes {
		lines = append(lines, describeSandbox(sandbox, own != nil && own.id == sandbox.ID))
	}
	lines = append(lines, list.Warnings...)
	if own == nil {
		lines = append(lines, "You have no sandbox of your own yet. A call that names none makes it.")
	}
	return new(reply).say(strings.Join(lines, "\n"))
}

func describeSandbox(s client.Sandbox, own bool) string {
	facts := []string{s.OS, string(s.Phase), "profile " + s.Profile}
	note := func(is bool, fact string) {
		if is {
			facts = append(facts, fact)
		}
	}
	note(own, "your own")
	note(s.Suspended, "suspended until it is used")
	note(s.TakenOver, "taken over by the owner")
	note(len(s.Network.Allow) > 0, "may reach "+strings.Join(s.Network.Allow, " "))
	note(len(s.Secrets) > 0, "has the secrets "+strings.Join(s.Secrets, " "))
	for _, folder := range s.Folders {
		facts = append(facts, "has ~/Shared/"+folder.Path)
	}
	return s.Title() + ": " + strings.Join(facts, ", ")
}
