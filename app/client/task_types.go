package client

import "time"

// Vendors are those whose models can run a task, in the order that "auto" tries.
var Vendors = []Vendor{VendorAnthropic, VendorOpenAI, VendorGemini}

// The values of Task.State. There may be more, and all but the first are final.
const (
	TaskRunning = "running"
	TaskDone    = "done"    // the model ended its work; Result is its last words
	TaskStopped = "stopped" // by the person
	TaskLimited = "limited" // by max_steps or max_tokens
	TaskRefused = "refused" // by the model, its vendor, or a no to a safety check
	TaskFailed  = "failed"
)

// TaskRequest is the body of POST S/tasks. What is left out comes from the settings.
type TaskRequest struct {
	Prompt    string `json:"prompt" doc:"What to do, in plain words."`
	Vendor    Vendor `json:"vendor,omitempty" doc:"anthropic, openai or gemini."`
	Model     string `json:"model,omitempty"`
	BaseURL   string `json:"base_url,omitempty" doc:"Where the key and the screenshots go."`
	MaxSteps  int    `json:"max_steps,omitempty" minimum:"1"`
	MaxTokens int    `json:"max_tokens,omitempty" minimum:"1"`
}

// Task is one run of the built-in agent. What the model says may come from a
// page that it read: show it as text.
type Task struct {
	ID        string     `json:"id"`
	Sandbox   string     `json:"sandbox" doc:"The sandbox's ID."`
	Prompt    string     `json:"prompt"`
	Vendor    Vendor     `json:"vendor"`
	Model     string     `json:"model"`
	Scripted  bool       `json:"scripted,omitempty" doc:"It is the demo, which has no vendor and no model."`
	State     string     `json:"state" doc:"running, done, stopped, limited, refused or failed."`
	Waiting   string     `json:"waiting,omitempty" doc:"What holds a running task up, in plain words."`
	Result    string     `json:"result,omitempty" doc:"The model's answer, or why the task ended without one."`
	StepCount int        `json:"step_count"`
	MaxSteps  int        `json:"max_steps"`
	Tokens    int        `json:"tokens"`
	MaxTokens int        `json:"max_tokens"`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   *time.Time `json:"ended_at,omitempty"`
	Revision  int        `json:"revision" doc:"It grows with every change."`
	Steps     []TaskStep `json:"steps" doc:"Those that changed after the revision asked for. A list of tasks has none."`
}

// TaskStep is one reply of the model, and what came of it.
type TaskStep struct {
	Number  int      `json:"number" doc:"From 1."`
	Text    string   `json:"text,omitempty" doc:"What the model said."`
	Actions []string `json:"actions,omitempty" doc:"What it asked for, each in a line."`
	Problem string   `json:"problem,omitempty" doc:"Why that was not all done."`
}

// TaskList is the answer to GET S/tasks, oldest first.
type TaskList struct {
	Tasks []Task `json:"tasks"`
}

// ModelKeyRequest is the body of PUT /v1/model-keys/{vendor}.
type ModelKeyRequest struct {
	Value string `json:"value"`
}

// ModelKey is all that can be read of a vendor's key.
type ModelKey struct {
	Vendor  Vendor `json:"vendor"`
	Stored  bool   `json:"stored"`
	Store   string `json:"store,omitempty" doc:"Where it is: keychain or file."`
	Default bool   `json:"default" doc:"A task that names no vendor gets this one."`
	Model   string `json:"model" doc:"What a task that names no model gets."`
	BaseURL string `json:"base_url" doc:"Likewise."`
}

// ModelKeyList is the answer to GET /v1/model-keys. It has every vendor.
type ModelKeyList struct {
	Keys []ModelKey `json:"keys"`
}
