//go:build !ci

package main

import (
	"time"

	"github.com/go-gl/glfw/v3.3/glfw"
)

func awaitEvents(limit time.Duration) { glfw.WaitEventsTimeout(limit.Seconds()) }
