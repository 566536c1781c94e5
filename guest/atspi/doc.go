// Package atspi reads what a Linux guest's apps tell screen readers.
//
// Apps serve AT-SPI on the session's own bus, and are asked directly. There is no
// registry and no listener for events, so an app does no work until it is asked.
package atspi
