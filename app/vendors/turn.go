// Package vendors runs the tool calls of Anthropic's, OpenAI's and Gemini's models
// as Belljar's own actions, and answers each in the form that its vendor wants back.
package vendors

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/screen"
	"belljar/app/settings"
	"belljar/guest/wire"
)

// Computer is a sandbox, used under the guards and the timeline of its own routes.
type Computer interface {
	// Size is the screen's.
	Size() image.Point
	// Act runs a batch, and takes a screenshot after it if there are options for one.
	Act(ctx context.Context, actions []client.Action, shot *screen.Options) (client.ActionsResponse, error)
	Pointer(ctx context.Context) (image.Point, error)
	Windows(ctx context.Context) ([]client.Window, error)
	// Script runs bash in a Linux guest. The timeline shows the command as.
	Script(ctx context.Context, as string, req client.ExecRequest) (client.ExecResult, error)
	Stat(ctx context.Context, path string) (wire.FileInfo, error)
	List(ctx context.Context, path string) (client.Dir, error)
	// Read refuses a part that is larger than the limit.
	Read(ctx context.Context, part wire.Read, limit settings.Limit) ([]byte, error)
	Write(ctx context.Context, path string, content []byte) error
	Remove(ctx context.Context, path string) error
	// Confirm returns nil once the owner has said yes to what a vendor warns of.
	Confirm(ctx context.Context, what, warning string) error
}

// Turn is one request to a vendor's route.
type Turn struct {
	Computer Computer
	Memory   *Memory
	Config   *settings.Config
	Options  client.VendorOptions
	// Caller tells one token's shell from another's.
	Caller string

	view view
	// failure is why the first call that failed did so.
	failure string
	// blind is why a reply lacks the screenshot that it must have.
	blind error
	// setFailed is set once a call of Anthropic's computer toolset has failed.
	setFailed bool
}

// call is a tool call that has been read.
type call interface {
	// check returns what the call would do and its vendor's warning, if it has one.
	check() (what, warning string, err error)
	run(ctx context.Context) (result any)
}

// readers return nil for an item that is no call.
var readers = map[client.Vendor]func(*Turn, json.RawMessage) (call, error){
	client.VendorAnthropic: readAnthropic, client.VendorOpenAI: readOpenAI, client.VendorGemini: readGemini,
}

// Run takes one call or an array, and returns the reply in the same shape.
func (t *Turn) Run(ctx context.Context, vendor client.Vendor, body []byte) (reply any, failure string, err error) {
	if t.view, err = newView(vendor, t.Computer.Size(), t.Options); err != nil {
		return nil, "", err
	}
	several := bytes.HasPrefix(bytes.TrimSpace(body), []byte("["))
	calls, err := t.read(vendor, body, several)
	if err == nil {
		err = t.confirm(ctx, calls)
	}
	if err != nil {
		return nil, "", err
	}
	results := []any{}
	for _, c := range calls {
		if results = append(results, c.run(ctx)); ctx.Err() != nil {
			return nil, "", context.Cause(ctx)
		}
	}
	switch {
	case t.blind != nil:
		return nil, "", t.blind
	case !several:
		return results[0], t.failure, nil
	case vendor == client.VendorOpenAI && t.failure != "":
		results = append(results, object{"type": "message", "role": "user", "content": "The computer action failed: " + t.failure})
	}
	return results, t.failure, nil
}

func (t *Turn) read(vendor client.Vendor, body []byte, several bool) (calls []call, err error) {
	items := []json.RawMessage{body}
	if several {
		if err := decode(body, &items); err != nil {
			return nil, err
		}
	}
	if err := settings.TurnCalls.Check(t.Config, "The number of items in the turn", len(items)); err != nil {
		return nil, err
	}
	for _, item := range items {
		c, err := readers[vendor](t, item)
		if err != nil {
			return nil, err
		}
		if c != nil {
			calls = append(calls, c)
		}
	}
	if len(calls) == 0 && !several {
		return nil, invalid("The body is no tool call of this vendor.").
			WithHint("Send Anthropic's tool_use block, OpenAI's computer_call item or Gemini's function call as it came, or an array of them.")
	}
	return calls, nil
}

// confirm asks nobody about a turn that the vendor itself has stopped.
func (t *Turn) confirm(ctx context.Context, calls []call) error {
	for _, c := range calls {
		if _, _, err := c.check(); err != nil {
			return err
		}
	}
	for _, c := range calls {
		if what, warning, _ := c.check(); warning != "" {
			if err := t.Computer.Confirm(ctx, what, warning); err != nil {
				return err
			}
		}
	}
	return nil
}

// failed puts a failure into words for the model.
func (t *Turn) failed(err error) string {
	f := fault.From(err)
	words := strings.TrimSpace(batchIndex.ReplaceAllString(f.Detail, "") + " " + f.Hint)
	t.failure = cmp.Or(t.failure, words)
	return words
}

// object is a part of a reply.
type object = map[string]any

// decode passes over unknown fields: vendors add them at any time.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("%s cannot be a JSON %.40s.", cmp.Or(wrong.Field, "A call"), wrong.Value)
	}
	if err != nil {
		return invalid("The call is not JSON: %.200s.", err)
	}
	return nil
}

// arguments reads a call's own fields, which may be absent.
func arguments(data json.RawMessage, into any) error {
	if len(data) == 0 {
		return nil
	}
	return decode(data, into)
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, format, args...)
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

// inWords tells the owner what a batch would do.
func inWords(actions []client.Action) string {
	var steps []string
	for _, a := range actions {
		step := strings.TrimSpace(a.Button + " " + strings.ReplaceAll(a.Type, "_", " "))
		if a.X != nil {
			step += fmt.Sprintf(" at %d, %d", *a.X, *a.Y)
		}
		if text := a.Text + a.Keys + a.Key + a.Target; text != "" {
			step += " “" + text + "”"
		}
		steps = append(steps, step)
	}
	return cmp.Or(strings.Join(steps, "; then "), "look at the screen and go on")
}
