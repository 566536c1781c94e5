// Package foreign makes a container's image fit to be a sandbox. Such an image may
// have no user, no home, no shell and no configuration at all.
package foreign
