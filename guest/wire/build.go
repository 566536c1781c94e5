package wire

// The calls that a builder serves. They act on its tree: a private view of the
// image, which nothing but they can change.
const (
	OpBuildOpen   Op = "build_open"   // BuildOpen → nothing
	OpBuildExec   Op = "build_exec"   // as OpExec
	OpBuildPut    Op = "build_put"    // BuildPut, then as OpWrite, with a tar stream
	OpBuildRead   Op = "build_read"   // BuildRead → the start of each file, by path
	OpBuildCommit Op = "build_commit" // nothing, then as OpExec, with the changes as a tar stream
)

// OpOverlay is served by a Linux guest: Overlay, then as OpWrite, with Overlaid as the result.
const OpOverlay Op = "overlay"

// BuildDir is a folder of the tree whose content is no part of a layer.
const BuildDir = "/.belljar"

// BuildBundle holds the authorities that a builder's programs trust.
const BuildBundle = BuildDir + "/ca.crt"

// OpaqueXattr marks a folder of a layer that hides what the layers below have in it.
// A character device 0:0 hides one name.
const OpaqueXattr = "trusted.overlay.opaque"

// BuildOpen makes the tree anew: the image, then Disks, then what was committed.
type BuildOpen struct {
	Disks []string `json:"disks"`
}

// BuildPut unpacks a tar stream whose entry "." becomes To. "~" is the user's home.
type BuildPut struct {
	To string `json:"to"`
	// Name is what "." is called if it is a file, and To is a folder.
	Name string `json:"name"`
}

// BuildRead asks for the regular files that match any of the patterns.
type BuildRead struct {
	Patterns []string `json:"patterns"`
	MaxFiles int      `json:"max_files"`
	MaxBytes int64    `json:"max_bytes"`
}

// Overlay replaces a file, whoever owns it.
type Overlay struct {
	Path string `json:"path"`
	// Executable is for a file that is new. Any other keeps its owner and mode.
	Executable bool `json:"executable,omitempty"`
}

// Overlaid has the SHA-256 of a file before, if there was one, and after.
type Overlaid struct {
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}
