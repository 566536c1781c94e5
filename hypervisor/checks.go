package hypervisor

import "context"

// Examiner is a Backend that can list what it needs of the host.
type Examiner interface {
	// Examine checks each need. dir is where the machines' folders are.
	Examine(ctx context.Context, dir string) []Check
}

// Check is one need of a back end. Detail and Hint name no host path.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Hint   string `json:"hint,omitempty"`
}
