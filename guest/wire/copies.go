package wire

// The calls that go with saving a machine and restoring it.
const (
	OpFlush Op = "flush" // nothing → nothing, once all files are on the disk
	OpScrub Op = "scrub" // nothing → nothing, once freed memory holds zeros
	OpRenew Op = "renew" // Renewal → nothing
)

// Renewal sets a restored machine apart from every other copy.
type Renewal struct {
	// Secret replaces the stream's, from the next session on.
	Secret []byte `json:"secret"`
	// Entropy reseeds the kernel's random numbers.
	Entropy []byte `json:"entropy"`
}
