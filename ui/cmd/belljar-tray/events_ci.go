//go:build ci

package main

import "time"

// events never come under Fyne's tag "ci", which has no window system.
type events struct{}

func (events) Await(limit time.Duration) { time.Sleep(limit) }
func (events) Wake()                     {}
