package wire

// The calls that go with saving a machine and restoring it.
const (
	OpFlush Op = "flush" // nothing → nothing, once all files are on the disk
	OpScrub Op = "scrub" // nothing → nothing, once freed memory holds zeros
	OpRenew Op = "renew" // Renewal → nothing
	// OpKeepScreen is KeptScreen → nothing, then the whole screen up to FrameSynced.
	// With no name it only forgets the screen that was kept before.
	OpKeepScreen Op = "keep_screen"
)

// KeptScreen names a picture that the host has. Given to OpScreen, it asks for
// only what was drawn since, and the result is true if the guest can do that.
type KeptScreen struct {
	Name string `json:"name"`
}

// Renewal sets a restored machine apart from every other copy.
type Renewal struct {
	// Secret replaces the stream's, from the next session on.
	Secret []byte `json:"secret"`
	// Entropy reseeds the kernel's random numbers.
	Entropy []byte `json:"entropy"`
}
