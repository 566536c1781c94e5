// Package build is the agent's part in making layers. Their commands run in a
// tree of their own, so that a layer holds what they changed and nothing that
// the agent did to start the machine.
package build
