package client

// Folder is a folder of the host, copied into a sandbox as ~/Shared/<its name>.
type Folder struct {
	Path     string   `json:"path"`
	ReadOnly bool     `json:"read_only,omitempty"`
	Hide     []string `json:"hide,omitempty" doc:"Patterns of names to leave out, besides those that always are."`
}
