package client

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// The values of Setup.State.
const (
	SetupReady    = "ready"    // the runtime works
	SetupNeeded   = "needed"   // Changes have yet to be made
	SetupDeclined = "declined" // they were not allowed
	SetupWaiting  = "waiting"  // for a restart or a sign-in
	SetupBlocked  = "blocked"  // by something that set-up cannot change
	SetupUndone   = "undone"   // nothing of set-up's is left
)

// Setup is what `belljar setup` found or did.
type Setup struct {
	Runtime string `json:"runtime,omitempty"`
	State   string `json:"state"`
	// Changes are sentences for the person who is to allow them.
	Changes []string `json:"changes,omitempty"`
	Detail  string   `json:"detail"`
	Hint    string   `json:"hint,omitempty"`
	// Alternative is a runtime to offer if this one is declined or blocked.
	Alternative string `json:"alternative,omitempty"`
}

// RunSetup runs `belljar setup` for a runtime of a Windows host. Unless apply is
// set it only looks. If Windows must restart, the calling program is then
// started with --setup=RUNTIME. It is no call of the API, since nothing that
// holds a token should be able to ask for an administrator's rights.
func RunSetup(ctx context.Context, runtime string, apply bool) (*Setup, error) {
	program, err := installedProgram()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, "setup", "--json", "--runtime", runtime, "--dry-run")
	if apply {
		cmd.Args = append(cmd.Args[:len(cmd.Args)-1], "--yes", "--resume-with", self)
	}
	return answerOf[Setup](cmd)
}

// answerOf runs a belljar command that was given --json.
func answerOf[T any](cmd *exec.Cmd) (*T, error) {
	cmd.SysProcAttr = detached()
	output, err := cmd.Output()
	var answer struct {
		Error *Error `json:"error"`
	}
	switch {
	case json.Unmarshal(output, &answer) != nil:
		return nil, &Error{Code: CodeInternal, Detail: fmt.Sprintf("`belljar %s` gave no answer (%v).", cmd.Args[1], cmd.ProcessState), cause: err}
	case answer.Error != nil:
		return nil, answer.Error
	}
	return decode[T](output)
}
