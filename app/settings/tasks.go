package settings

import (
	"errors"
	"net/netip"
	"net/url"
	"strings"

	"belljar/app/client"
)

// VendorAuto picks the first vendor that has a key.
const VendorAuto = "auto"

// The settings of the built-in agent.
var (
	TaskVendor = define("tasks.vendor", VendorAuto, "Whose model runs a task: `anthropic`, `openai`, `gemini`, or `auto` for the first of those that has a key.",
		oneOf(VendorAuto, string(client.VendorAnthropic), string(client.VendorOpenAI), string(client.VendorGemini)))

	TaskModels = map[client.Vendor]Option[string]{
		client.VendorAnthropic: define("tasks.anthropic_model", "claude-sonnet-5", "Anthropic's model.", text),
		client.VendorOpenAI:    define("tasks.openai_model", "gpt-5.6-sol", "OpenAI's model.", text),
		client.VendorGemini:    define("tasks.gemini_model", "gemini-3.8-flash", "Gemini's model.", text),
	}
	TaskURLs = map[client.Vendor]Option[string]{
		client.VendorAnthropic: define("tasks.anthropic_url", "https://api.anthropic.com", "Where Anthropic's key and the screenshots go.", baseURL).private(),
		client.VendorOpenAI:    define("tasks.openai_url", "https://api.openai.com/v1", "Where OpenAI's go.", baseURL).private(),
		client.VendorGemini:    define("tasks.gemini_url", "https://generativelanguage.googleapis.com", "Where Gemini's go.", baseURL).private(),
	}

	TaskSteps       = define("tasks.max_steps", 100, "Replies of the model after which a task ends, unless it names another number.", between(1, maxLimit))
	TaskTokens      = define("tasks.max_tokens", 3_000_000, "Tokens, in and out and cached ones too, after which it ends, likewise.", between(1, maxLimit))
	TaskReplyTokens = define("tasks.reply_tokens", 8192, "Tokens of one reply, thinking included.", between(16, 1<<20))
	TaskScreenshots = define("tasks.screenshots", 6, "Screenshots in the model's context. One more, and the older half goes.", between(1, 20))
	TaskRetries     = define("tasks.retries", 8, "Further tries after a rate limit, an overload or a lost connection.", between(0, 100))
	TaskTimeoutS    = define("tasks.reply_timeout_s", 600, "Seconds that one reply may take.", between(1, 86400))
)

// The caps on tasks.
var (
	TaskStepsMost = limit("task_steps", 2000, "A task's `max_steps`.")
	TaskTextBytes = limit("task_text_bytes", 32<<10, "Size of a task's `prompt`. A step's text is cut to it.")
	TasksKept     = limit("tasks_kept", 20, "Tasks listed for one sandbox. The oldest makes room.")
)

// baseURL refuses an address to which a key would travel in the clear.
func baseURL(raw string) (string, error) {
	u, err := url.Parse(raw)
	if err == nil && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == "" {
		address, _ := netip.ParseAddr(u.Hostname()) // A name is not loopback.
		if u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")) {
			return strings.TrimRight(u.String(), "/"), nil
		}
	}
	return "", errors.New("an https URL, or an http one on this computer, without a password or a query")
}
