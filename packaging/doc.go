// Package packaging holds the scripts behind the Makefile, and the tests of the
// repository's own layout.
package packaging
