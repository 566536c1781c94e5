// Package sidecar runs other images inside a Linux guest. Each has its own files,
// processes and network. No interface joins those networks: the agent carries each
// connection, to another sidecar by its name, and to the host's gate otherwise.
package sidecar
