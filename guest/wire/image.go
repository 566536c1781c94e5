package wire

// Image is what a Linux guest's image says of itself.
type Image struct {
	// Headless says that it is not made from Belljar's recipe, and may hold any files or none.
	Headless bool `json:"headless,omitempty"`
	// Env and WorkingDir are those of every command that does not replace them.
	Env        map[string]string `json:"env,omitempty"`
	WorkingDir string            `json:"working_dir,omitempty"`
	// User is a name or a number, with or without ":group".
	User string `json:"user,omitempty"`
}
