package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
)

// Vendor is a maker of models whose tool calls a sandbox takes as they are.
type Vendor string

// The vendors. Each has the routes POST and GET S/{vendor}.
const (
	// VendorAnthropic takes tool_use blocks of the computer tool (each version and
	// the toolset), bash and the text editor, and answers with tool_result blocks.
	// A call that fails, or names another tool, gets is_error. The toolset's calls
	// that follow a failed one in the same turn are answered as not executed.
	VendorAnthropic Vendor = "anthropic"
	// VendorOpenAI takes computer_call items, and answers with computer_call_output
	// items, each with a screenshot. Those have no room for a failure, so the reply
	// to a turn ends with a user message if there was one.
	VendorOpenAI Vendor = "openai"
	// VendorGemini takes function calls of either vocabulary, and answers each in its
	// own shape, with a screenshot, the url and any error: a FunctionCall with a
	// FunctionResponse, a Part with a Part, a function_call step with a function_result.
	VendorGemini Vendor = "gemini"
)

// HeaderFailure is, on the answer of a vendor's route, the reason why the first
// call that failed did so, percent-encoded.
const HeaderFailure = "Belljar-Failure"

// VendorOptions are the query parameters of a vendor's routes. Send the same with
// every call of a conversation.
type VendorOptions struct {
	// Width and Height are the size of the screenshots that the model gets, and so
	// the space of its coordinates, Gemini's grid aside. Left out, they are the
	// screen's, shrunk if need be to what every model of the vendor takes.
	Width, Height int
	// HighResolution raises that limit to the one of Claude Opus 4.7 and later.
	HighResolution bool
	// Screenshot says whether Anthropic's actions are answered with the settled
	// screen. Left out, those of the computer tool are, and those of the toolset are not.
	Screenshot *bool
	// MaxCharacters cuts what Anthropic's text editor shows of a file.
	MaxCharacters int
	// CurrentURL adds current_url to OpenAI's output, for the preview tool's browser mode.
	CurrentURL bool
}

func (o VendorOptions) query() url.Values {
	q := url.Values{}
	for name, n := range map[string]int{"width": o.Width, "height": o.Height, "max_characters": o.MaxCharacters} {
		if n != 0 {
			q.Set(name, strconv.Itoa(n))
		}
	}
	for name, on := range map[string]bool{"high_resolution": o.HighResolution, "current_url": o.CurrentURL} {
		if on {
			q.Set(name, "true")
		}
	}
	if o.Screenshot != nil {
		q.Set("screenshot", strconv.FormatBool(*o.Screenshot))
	}
	return q
}

// VendorReply is what goes back to the model.
type VendorReply struct {
	// Body is one result for one call, and an array of them for a turn.
	Body json.RawMessage
	// Failure is why the first call that failed did so, or empty.
	Failure string
}

// ToolCall runs what a model asked for. calls is sent as JSON: one call as the
// vendor sent it, or a turn, which is an array such as a message's content, a
// response's output or a candidate's parts. A turn runs in order, and whatever in
// it is no call is passed over.
//
// What the model can mend, such as a point off the screen, is told to it in the
// reply. An error means that there is no reply: the sandbox is not ready, say, or
// was taken over, perhaps after some of the calls had run.
//
// If a call carries a vendor's safety check, nothing of the turn runs until the owner
// has answered an approval of the kind [ApprovalSafety], which is withdrawn if ctx
// ends. After a yes the reply holds the acknowledgement. A no, no answer, or a check
// that the vendor itself failed is [CodeForbidden]: stop the run.
func (c *Client) ToolCall(ctx context.Context, ref string, vendor Vendor, calls any, options VendorOptions) (*VendorReply, error) {
	resp, err := c.open(ctx, request{method: http.MethodPost, path: sandboxRoute(ref, string(vendor)), query: options.query(), body: calls})
	if err != nil {
		return nil, err
	}
	data, err := c.readAll(ctx, resp)
	if err != nil {
		return nil, err
	}
	failure, _ := url.PathUnescape(resp.Header.Get(HeaderFailure)) // The daemon escaped it.
	return &VendorReply{Body: data, Failure: failure}, nil
}

// VendorScreen returns the size of the screenshots that ToolCall sends with these
// options. It is the display size to declare in the tool's entry.
func (c *Client) VendorScreen(ctx context.Context, ref string, vendor Vendor, options VendorOptions) (*Screen, error) {
	return fetch[Screen](ctx, c, request{method: http.MethodGet, path: sandboxRoute(ref, string(vendor)), query: options.query()})
}
