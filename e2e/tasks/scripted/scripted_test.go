package scripted

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMalformedConversationsAreRefused(t *testing.T) {
	for _, c := range []struct {
		vendor            vendor
		path, sound       string
		from, to, because string
	}{
		{&anthropic{}, "/v1/messages", soundAnthropic, `"tool_use_id":"a"`, `"tool_use_id":"b"`, "no tool_result"},
		{&anthropic{}, "/v1/messages", soundAnthropic, `"a","toolset_name":"computer"}]}]`, `"a"}]}]`, "toolset_name"},
		{&anthropic{}, "/v1/messages", soundAnthropic, `{"type":"tool_use"`, `{"type":"thinking","signature":"old"},{"type":"tool_use"`, "has changed"},
		{&openAI{}, "/v1/responses", soundOpenAI, `"acknowledged_safety_checks"`, `"x"`, "not acknowledged"},
		{&openAI{}, "/v1/responses", soundOpenAI, `{"type":"reasoning","encrypted_content":"e"},`, ``, "reasoning item"},
		{gemini{}, "/v1beta/models/m:generateContent", soundGemini, `"url"`, `"x"`, "url"},
		{gemini{}, "/v1beta/models/m:generateContent", soundGemini, `"thoughtSignature"`, `"x"`, "thought_signature"},
	} {
		r := httptest.NewRequest(http.MethodPost, c.path, nil)
		r.Header = http.Header{"Authorization": {"Bearer " + Key}, "X-Goog-Api-Key": {Key}, "Anthropic-Version": {"2023-06-01"}}
		_, err := c.vendor.read(r, []byte(c.sound))
		require.NoError(t, err)
		_, err = c.vendor.read(r, []byte(strings.Replace(c.sound, c.from, c.to, 1)))
		require.ErrorContains(t, err, c.because)
	}
}

const (
	soundAnthropic = `{"model":"m","max_tokens":9,"tools":[{"type":"computer_toolset_20260801"}],"messages":[
		{"role":"user","content":[{"type":"text","text":"Go"}]},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","toolset_name":"computer"}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","toolset_name":"computer"}]}]}`
	soundOpenAI = `{"store":false,"tools":[{"type":"computer"}],"input":[{"type":"reasoning","encrypted_content":"e"},
		{"type":"computer_call","call_id":"a","pending_safety_checks":[{"id":"s"}]},
		{"type":"computer_call_output","call_id":"a","acknowledged_safety_checks":[{"id":"s"}],"output":{"type":"computer_screenshot","image_url":"u"}}]}`
	soundGemini = `{"tools":[{"computerUse":{"environment":"ENVIRONMENT_DESKTOP"}}],"contents":[
		{"role":"model","parts":[{"functionCall":{"name":"click"},"thoughtSignature":"c2lnbmVk"}]},
		{"role":"user","parts":[{"functionResponse":{"name":"click","response":{"url":"about:blank"}}}]}]}`
)
