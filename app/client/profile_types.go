package client

import "time"

// The built-in profiles.
const (
	ProfileOffline = "offline"
	ProfileAsk     = "ask"
	ProfileWeb     = "web"
)

// Profile is what a new sandbox may reach, under a name. It is also the body of
// PUT /v1/profiles/{name}, which passes over Name, BuiltIn, Warnings and Remembered.
type Profile struct {
	Name     string   `json:"name,omitempty"`
	Agents   bool     `json:"agents" required:"false" doc:"Agent tokens may name it."`
	Network  Network  `json:"network" required:"false"`
	Secrets  []string `json:"secrets" required:"false"`
	Folders  []Folder `json:"folders" required:"false"`
	BuiltIn  bool     `json:"built_in" required:"false" doc:"Deleting it puts it back as it was at first."`
	Warnings []string `json:"warnings" required:"false"`

	Remember   bool         `json:"remember,omitempty" doc:"Keep the browser's data between sandboxes, for one at a time."`
	Remembered *BrowserData `json:"remembered,omitempty" doc:"What is kept now. Only the owner is told."`
}

// BrowserData describes what a profile remembers.
type BrowserData struct {
	Bytes       int64      `json:"bytes"`
	SavedAt     *time.Time `json:"saved_at,omitempty"`
	Sandbox     string     `json:"sandbox,omitempty" doc:"The ID of the sandbox that holds it."`
	SandboxName string     `json:"sandbox_name,omitempty"`
}

// ProfileList is the answer to GET /v1/profiles.
type ProfileList struct {
	Profiles []Profile `json:"profiles"`
}

// NetworkChange is the body of PATCH S/network. What its Network has is added,
// and a rule that is added to one list leaves the other.
type NetworkChange struct {
	Network
	Remove []string `json:"remove,omitempty" doc:"Rules, names in hosts, and host_ports to take out first."`
}
