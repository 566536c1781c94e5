// Package icons holds Belljar's icon, a bell jar, as SVG. The variants differ in
// shape as well as colour, and read on light and dark panels alike.
package icons

import _ "embed" // for the files

// Idle is the empty jar, which is also the program's own icon.
//
//go:embed idle.svg
var Idle []byte

// Busy is the jar with a window in it.
//
//go:embed busy.svg
var Busy []byte

// Trouble is the jar with an exclamation mark.
//
//go:embed trouble.svg
var Trouble []byte
