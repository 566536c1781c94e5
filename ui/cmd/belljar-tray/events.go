//go:build !ci

package main

import (
	"time"

	"github.com/go-gl/glfw/v3.3/glfw"
)

// events are GLFW's, on which Fyne runs.
type events struct{}

func (events) Await(limit time.Duration) { glfw.WaitEventsTimeout(limit.Seconds()) }
func (events) Wake()                     { glfw.PostEmptyEvent() }
