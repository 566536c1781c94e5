package client

// Version is the version of Belljar that this program was built from. The
// Makefile sets it.
var Version = "dev"
