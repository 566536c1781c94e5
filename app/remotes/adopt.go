package remotes

import (
	"belljar/app/client"
)

// qualify puts names under the machine's location, so that none can pass for one of
// this computer or of another machine. It reports whether they all are names.
func (s *Seat) qualify(names ...*string) bool {
	for _, name := range names {
		if !validName.MatchString(*name) {
			return false
		}
		*name = s.Location() + ":" + *name
	}
	return true
}

func (s *Seat) adoptSandbox(v *client.Sandbox) bool {
	own := v.Location == client.Local
	v.Location, v.Ref = s.Location(), v.Name
	if v.Progress != nil {
		v.Progress.Guide = nil // It tells of a window on that machine's screen.
	}
	if v.Agents && !s.machine.Agents {
		v.Warnings = append(v.Warnings, "This computer's agents cannot see it until "+s.machine.Name+" is offered to them: `belljar remote update "+s.machine.Name+" --agents`.")
	}
	return own && s.qualify(&v.ID, &v.Ref)
}

func (s *Seat) adoptApproval(v *client.Approval) bool {
	// One for an image has no sandbox, and is named after its token.
	return s.qualify(&v.ID, &v.SandboxName) && (v.Kind == client.ApprovalImage && v.Sandbox == "" || s.qualify(&v.Sandbox))
}

func (s *Seat) adoptCheckpoint(v *client.Checkpoint) bool {
	// One that was imported has no sandbox.
	return s.qualify(&v.ID, &v.Name) && (v.Sandbox == "" || s.qualify(&v.Sandbox)) && (v.SandboxName == "" || s.qualify(&v.SandboxName))
}

func (s *Seat) adoptFork(v *client.Fork) bool {
	if v.Sandbox == nil {
		return v.Error != nil
	}
	return s.adoptSandbox(v.Sandbox)
}

func (s *Seat) adoptTask(v *client.Task) bool { return s.qualify(&v.Sandbox) }

func all[T any](list []T, adopt func(*T) bool) bool {
	for i := range list {
		if !adopt(&list[i]) {
			return false
		}
	}
	return true
}

// Adopter returns what puts the names in an answer under the machine's location,
// once it is decoded. It returns nil for a type that has none.
func (s *Seat) Adopter(answer any) func() error {
	var adopt func() bool
	switch v := answer.(type) {
	case *client.Sandbox:
		adopt = func() bool { return s.adoptSandbox(v) }
	case *client.Approval:
		adopt = func() bool { return s.adoptApproval(v) }
	case *client.Answered:
		adopt = func() bool {
			return s.adoptApproval(&v.Approval) && all(v.Settled, func(id *string) bool { return s.qualify(id) })
		}
	case *client.Checkpoint:
		adopt = func() bool { return s.adoptCheckpoint(v) }
	case *client.Fork:
		adopt = func() bool { return s.adoptFork(v) }
	case *client.ForkList:
		adopt = func() bool { return all(v.Forks, s.adoptFork) }
	case *client.Task:
		adopt = func() bool { return s.adoptTask(v) }
	case *client.TaskList:
		adopt = func() bool { return all(v.Tasks, s.adoptTask) }
	default:
		return nil
	}
	return func() error {
		if !adopt() {
			return s.garbled(nil)
		}
		return nil
	}
}

// Qualify puts one name under the machine's location.
func (s *Seat) Qualify(name string) (string, error) {
	if !s.qualify(&name) {
		return "", s.garbled(nil)
	}
	return name, nil
}
