package agentloop

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
)

// The models that are too old for the toolset, by the computer tool that they take.
var (
	takesTool20250124 = regexp.MustCompile(`(sonnet|haiku)-4-5|(sonnet|opus)-4(-[01]\b|-\d{8}|$)|3-7-sonnet`)
	takesTool20251124 = regexp.MustCompile(`opus-4-[567]|sonnet-4-6`)
)

type claude struct {
	service anthropic.BetaMessageService
	request anthropic.BetaMessageNewParams
	album   *album
	last    *anthropic.BetaMessage
}

func newAnthropic(s setup) *claude {
	sdk := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithAPIKey(s.Key), option.WithBaseURL(s.BaseURL),
		option.WithHTTPClient(s.http), option.WithMaxRetries(0), option.WithRequestTimeout(time.Duration(s.ReplyTimeoutS)*time.Second))
	c := &claude{service: sdk.Beta.Messages, album: s.album, request: anthropic.BetaMessageNewParams{
		Model: s.Model, MaxTokens: int64(s.ReplyTokens), System: []anthropic.BetaTextBlockParam{{Text: s.instructions()}},
		CacheControl: anthropic.NewBetaCacheControlEphemeralParam(),
	}}
	var computer anthropic.BetaToolUnionParam
	switch width, height := int64(s.view.size.Width), int64(s.view.size.Height); {
	case takesTool20250124.MatchString(s.Model):
		computer.OfComputerUseTool20250124 = &anthropic.BetaToolComputerUse20250124Param{DisplayWidthPx: width, DisplayHeightPx: height}
		c.request.Betas = []anthropic.AnthropicBeta{anthropic.AnthropicBetaComputerUse2025_01_24}
	case takesTool20251124.MatchString(s.Model):
		computer.OfComputerUseTool20251124 = &anthropic.BetaToolComputerUse20251124Param{DisplayWidthPx: width, DisplayHeightPx: height, EnableZoom: anthropic.Bool(true)}
		c.request.Betas = []anthropic.AnthropicBeta{anthropic.AnthropicBetaComputerUse2025_11_24}
	default:
		computer.OfComputerToolset20260801 = &anthropic.BetaComputerToolset20260801Param{}
	}
	c.request.Tools = []anthropic.BetaToolUnionParam{computer}
	if s.view.os != "windows" {
		c.request.Tools = append(c.request.Tools,
			anthropic.BetaToolUnionParam{OfBashTool20250124: &anthropic.BetaToolBash20250124Param{}},
			anthropic.BetaToolUnionParam{OfTextEditor20250728: &anthropic.BetaToolTextEditor20250728Param{}})
	}
	return c
}

func (c *claude) say(text string, png []byte) {
	content := []anthropic.BetaContentBlockParamUnion{anthropic.NewBetaTextBlock(text)}
	if png != nil {
		content = append(content, anthropic.NewBetaImageBlock(anthropic.BetaBase64ImageSourceParam{
			Data: base64.StdEncoding.EncodeToString(png), MediaType: anthropic.BetaBase64ImageSourceMediaTypeImagePNG,
		}))
		c.keep(func() { content[1] = anthropic.NewBetaTextBlock(omitted) })
	}
	c.request.Messages = append(c.request.Messages, anthropic.NewBetaUserMessage(content...))
}

// keep enters a screenshot in the album. A thinking block is signed together with
// all that came before it, so those go when a screenshot does.
func (c *claude) keep(remove func()) {
	c.album.add(func() {
		remove()
		for _, message := range c.request.Messages {
			if turn := message.OfAssistant; turn != nil {
				turn.Content = slices.DeleteFunc(turn.Content, func(block anthropic.BetaContentBlockParamUnion) bool {
					return block.OfThinking != nil || block.OfRedactedThinking != nil
				})
			}
		}
	})
}

func (c *claude) ask(ctx context.Context) (*reply, error) {
	message, err := c.service.New(ctx, c.request)
	if rejected, ok := errors.AsType[*anthropic.Error](err); ok {
		return nil, &rejection{status: rejected.StatusCode, message: rejected.Message}
	}
	if err != nil {
		return nil, err
	}
	c.last = message
	used := message.Usage
	r := &reply{tokens: int(used.InputTokens + used.CacheCreationInputTokens + used.CacheReadInputTokens + used.OutputTokens)}
	var calls []json.RawMessage
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			r.add(block.Text)
		case "tool_use":
			var input map[string]any
			_ = json.Unmarshal(block.Input, &input) // The route tells the model what is wrong with it.
			calls, r.actions = append(calls, json.RawMessage(block.RawJSON())), append(r.actions, inWords(block.Name, input))
		}
	}
	r.calls = calls
	switch message.StopReason {
	case anthropic.BetaStopReasonRefusal:
		r.refusal = cmp.Or(message.StopDetails.Explanation, r.text, "it gave no reason.")
	case anthropic.BetaStopReasonModelContextWindowExceeded:
		return nil, &rejection{status: http.StatusOK, message: "The conversation has outgrown the model's context. Lower tasks.screenshots, or split the task."}
	case anthropic.BetaStopReasonMaxTokens, anthropic.BetaStopReasonPauseTurn, "":
		r.cutOff = true
	}
	return r, nil
}

func (c *claude) answer(results json.RawMessage) error {
	var blocks []anthropic.BetaContentBlockParamUnion
	if err := json.Unmarshal(results, &blocks); err != nil {
		return err
	}
	for _, block := range blocks {
		if block.OfToolResult == nil {
			continue
		}
		content := block.OfToolResult.Content
		for i := range content {
			if content[i].OfImage != nil {
				c.keep(func() {
					content[i] = anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: omitted}}
				})
			}
		}
	}
	turn := c.last.ToParam()
	// The API sends empty text blocks, but does not take them back.
	turn.OfAssistant.Content = slices.DeleteFunc(turn.OfAssistant.Content, func(block anthropic.BetaContentBlockParamUnion) bool {
		return block.OfText != nil && block.OfText.Text == ""
	})
	c.request.Messages = append(c.request.Messages, turn, anthropic.NewBetaUserMessage(blocks...))
	return nil
}
