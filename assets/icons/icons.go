// Package icons holds Belljar's icon, a bell jar, as SVG, and makes the files that
// each system wants of it.
package icons

import _ "embed" // for the files

// The program's own icon.
var (
	// App is a desktop under the jar.
	//
	//go:embed app.svg
	App []byte
	// small is App drawn on a grid of 16 pixels, for where its detail would blur.
	//
	//go:embed small.svg
	small []byte
)

// The tray's icons differ in shape as well as colour, and read on light and dark panels alike.
var (
	// Idle is the empty jar.
	//
	//go:embed idle.svg
	Idle []byte
	// Busy is the jar with a window in it.
	//
	//go:embed busy.svg
	Busy []byte
	// Trouble is the jar with an exclamation mark.
	//
	//go:embed trouble.svg
	Trouble []byte
)

// The same for the menu bar of macOS, which takes a shape and chooses the colour.
var (
	//go:embed idle-template.svg
	IdleTemplate []byte
	//go:embed busy-template.svg
	BusyTemplate []byte
	//go:embed trouble-template.svg
	TroubleTemplate []byte
)
