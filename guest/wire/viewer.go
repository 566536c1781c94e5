package wire

// The calls that an agent of an earlier release, or of another system than Linux, lacks.
const (
	// OpScreenSize is ScreenSize → nothing, once the desktop has been laid out anew.
	// The error is TooLarge for a size that the display cannot grow to while it runs.
	OpScreenSize Op = "screen_size"
	// OpSound is nothing → nothing, then samples for as long as something plays.
	OpSound Op = "sound"
)

// ScreenSize is in pixels.
type ScreenSize struct {
	Width  int `json:"width"`
	Height int `json:"height"`
}

// Sound is SoundRate frames a second. A frame is a left and a right sample, each
// a signed little-endian number of 16 bits.
const (
	SoundRate       = 48000
	SoundFrameBytes = 4
)
