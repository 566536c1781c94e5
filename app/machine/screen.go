package machine

import "belljar/app/client"

// NoteScreen sets the size of screen that memory saved from now on is good for.
// It must not be called while the machine is being saved.
func (m *Machine) NoteScreen(size client.Screen) { m.hardware.Screen = size }
