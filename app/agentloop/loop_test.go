package agentloop

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"belljar/app/client"
	"belljar/app/tasks/pipe"
	"belljar/e2e/tasks/scripted"
)

// The loop as a whole is tested in e2e/tasks.

func TestEachClaudeGetsAToolThatItTakes(t *testing.T) {
	for want, models := range map[string]string{
		"computer-use-2025-01-24": "claude-sonnet-4-5 claude-haiku-4-5-20251001 claude-sonnet-4-20250514 claude-opus-4-1 claude-3-7-sonnet-latest",
		"computer-use-2025-11-24": "claude-opus-4-5-20251101 claude-opus-4-6 claude-opus-4-7 us.anthropic.claude-sonnet-4-6",
		"":                        "claude-opus-4-8 claude-sonnet-5 claude-opus-5-5 claude-haiku-5-5 a-later-one",
	} {
		for model := range strings.FieldsSeq(models) {
			request := newAnthropic(setup{Order: pipe.Order{TaskRequest: client.TaskRequest{Model: model, BaseURL: "http://127.0.0.1:1"}}, http: &http.Client{}}).request
			require.Equal(t, want == "", request.Tools[0].OfComputerToolset20260801 != nil, model)
			if want != "" {
				require.EqualValues(t, want, request.Betas[0], model)
			}
		}
	}
}

func TestTheAlbumKeepsTheNewest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := album{most: rapid.IntRange(1, 20).Draw(t, "most")}
		added, removed := 0, 0
		for _, batch := range rapid.SliceOf(rapid.IntRange(1, 30)).Draw(t, "batches") {
			for range batch {
				number := added
				added++
				a.add(func() { require.Equal(t, removed, number); removed++ })
			}
			a.thin()
			require.True(t, added-removed >= 1 && added-removed <= a.most)
		}
	})
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	for _, vendor := range client.Vendors {
		order := pipe.Order{TaskRequest: client.TaskRequest{Vendor: vendor, Model: "m", BaseURL: server.URL}, Key: "sk-0123456789", ReplyTokens: 100, ReplyTimeoutS: 5, Retries: 3}
		l, err := newLine(order, func(why string) { t.Errorf("%s waits: %s", vendor, why) })
		require.NoError(t, err)
		model, err := begin(t.Context(), setup{Order: order, http: l.client, album: &album{}})
		require.NoError(t, err)
		model.say("Go", nil)
		_, err = l.ask(t.Context(), model)
		require.ErrorContains(t, err, "redirect", vendor)
	}
}

func TestAnOrderThatCannotBeFollowedFails(t *testing.T) {
	for order, want := range map[string]string{`{"Version":2}`: "another version", `{"Version":1,"vendor":"openai","Key":"k"}`: "no base URL"} {
		var reports bytes.Buffer
		require.NoError(t, Serve(strings.NewReader(order), &reports))
		require.Contains(t, reports.String(), want)
	}
}

func TestEachVendorTakesItsOwnTurnBack(t *testing.T) {
	results := map[client.Vendor]string{
		client.VendorAnthropic: `[{"type":"tool_result","tool_use_id":"toolu_1_2","toolset_name":"computer","content":[{"type":"text","text":"OK"}]},
			{"type":"tool_result","tool_use_id":"toolu_1_3","toolset_name":"computer","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"PNG"}}]}]`,
		client.VendorOpenAI: `[{"type":"computer_call_output","call_id":"call_1","output":{"type":"computer_screenshot","image_url":"data:image/png;base64,PNG"}}]`,
		client.VendorGemini: `[{"functionResponse":{"id":"fc_1_0","name":"type","response":{"url":"about:blank"},"parts":[{"inlineData":{"mimeType":"image/png","data":"PNG"}}]}}]`,
	}
	var screen bytes.Buffer
	require.NoError(t, png.Encode(&screen, image.NewGray(image.Rect(0, 0, 4, 4))))
	for _, vendor := range client.Vendors {
		server := scripted.Start(t, vendor, scripted.Turn{Type: "a"}, scripted.Turn{Say: "Done."}, scripted.Turn{Say: "Done."}, scripted.Turn{Say: "Done."})
		order := pipe.Order{TaskRequest: client.TaskRequest{Vendor: vendor, Model: "m", BaseURL: server.URL}, Key: scripted.Key, ReplyTokens: 100, ReplyTimeoutS: 5}
		pictures := &album{most: 2}
		model, err := begin(t.Context(), setup{Order: order, http: &http.Client{}, album: pictures})
		require.NoError(t, err)
		model.say("Go", screen.Bytes())
		r, err := model.ask(t.Context())
		require.NoError(t, err)
		require.Equal(t, []any{`type: text "a"`, scripted.Tokens}, []any{r.actions[0], r.tokens})
		require.NoError(t, model.answer([]byte(strings.ReplaceAll(results[vendor], "PNG", base64.StdEncoding.EncodeToString(screen.Bytes())))))
		for i, want := range []int{2, 1, 2} {
			pictures.thin()
			r, err = model.ask(t.Context())
			require.NoError(t, err)
			require.Equal(t, []any{"Done.", want}, []any{r.text, server.Requests()[i+1].Screenshots}, vendor)
			model.say("Look", screen.Bytes())
		}
	}
}
