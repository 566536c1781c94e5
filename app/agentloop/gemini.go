package agentloop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"google.golang.org/genai"
)

type gemini struct {
	models   *genai.Models
	model    string
	config   *genai.GenerateContentConfig
	contents []*genai.Content
	album    *album
	last     *genai.Content
}

func newGemini(ctx context.Context, s setup) (*gemini, error) {
	sdk, err := genai.NewClient(ctx, &genai.ClientConfig{
		APIKey: s.Key, Backend: genai.BackendGeminiAPI, HTTPClient: s.http,
		HTTPOptions: genai.HTTPOptions{BaseURL: strings.TrimSuffix(s.BaseURL, "/v1beta"), APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, errors.New("Gemini's SDK does not take the key or the base URL.") // Its own words quote the key.
	}
	environment := genai.EnvironmentDesktop
	if strings.Contains(s.Model, "2.5-computer-use") {
		environment = genai.EnvironmentBrowser
	}
	return &gemini{models: sdk.Models, model: s.Model, album: s.album, config: &genai.GenerateContentConfig{
		SystemInstruction: genai.NewContentFromText(s.instructions(), genai.RoleUser), MaxOutputTokens: int32(s.ReplyTokens),
		Tools: []*genai.Tool{{ComputerUse: &genai.ComputerUse{Environment: environment}}},
	}}, nil
}

func (g *gemini) say(text string, png []byte) {
	content := genai.NewContentFromText(text, genai.RoleUser)
	if png != nil {
		content.Parts = append(content.Parts, genai.NewPartFromBytes(png, "image/png"))
		g.album.add(func() { content.Parts[1] = genai.NewPartFromText(omitted) })
	}
	g.contents = append(g.contents, content)
}

func (g *gemini) ask(ctx context.Context) (*reply, error) {
	response, err := g.models.GenerateContent(ctx, g.model, g.contents, g.config)
	if rejected, ok := errors.AsType[genai.APIError](err); ok {
		return nil, rejectionOf(rejected)
	}
	if err != nil {
		return nil, err
	}
	r := &reply{}
	if used := response.UsageMetadata; used != nil {
		r.tokens = int(used.TotalTokenCount)
	}
	if blocked := response.PromptFeedback; blocked != nil && blocked.BlockReason != "" {
		r.refusal = string(blocked.BlockReason)
	}
	if len(response.Candidates) == 0 {
		r.cutOff = true
		return r, nil
	}
	candidate := response.Candidates[0]
	switch candidate.FinishReason {
	case genai.FinishReasonStop:
	case "", genai.FinishReasonUnspecified, genai.FinishReasonOther, genai.FinishReasonMaxTokens, genai.FinishReasonMalformedFunctionCall,
		genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonTooManyToolCalls:
		r.cutOff = true
	default:
		r.refusal = string(candidate.FinishReason)
	}
	g.last = cmp.Or(candidate.Content, &genai.Content{})
	r.calls = g.last.Parts
	for _, part := range g.last.Parts {
		if call := part.FunctionCall; call != nil {
			intent, _ := call.Args["intent"].(string)
			r.add(intent)
			r.actions, r.checked = append(r.actions, inWords(call.Name, call.Args)), r.checked || call.Args["safety_decision"] != nil
		} else if !part.Thought {
			r.add(part.Text)
		}
	}
	return r, nil
}

// rejectionOf reads the details, where Gemini has what others have in the status and the headers.
func rejectionOf(e genai.APIError) *rejection {
	r := &rejection{status: e.Code, message: e.Message}
	for _, detail := range e.Details {
		if wait, err := time.ParseDuration(fmt.Sprint(detail["retryDelay"])); err == nil {
			r.wait = wait
		}
		if detail["reason"] == "API_KEY_INVALID" {
			r.status = http.StatusUnauthorized
		}
	}
	return r
}

func (g *gemini) answer(results json.RawMessage) error {
	var parts []*genai.Part
	if err := json.Unmarshal(results, &parts); err != nil {
		return err
	}
	for _, part := range parts {
		if response := part.FunctionResponse; response != nil && len(response.Parts) > 0 {
			g.album.add(func() { response.Parts = nil })
		}
	}
	g.contents = append(g.contents, g.last, genai.NewContentFromParts(parts, genai.RoleUser))
	return nil
}
