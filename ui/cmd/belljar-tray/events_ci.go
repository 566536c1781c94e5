//go:build ci

package main

import "time"

// awaitEvents has no window system under Fyne's tag "ci", which is for checking other systems' code.
func awaitEvents(limit time.Duration) { time.Sleep(limit) }
