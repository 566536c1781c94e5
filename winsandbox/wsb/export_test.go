package wsb

import "time"

// Hurried returns a back end that looks often and gives up soon.
func Hurried(host Host) *Backend {
	return &Backend{host: host, timing: timing{
		look: 2 * time.Millisecond, list: 20 * time.Millisecond, powerOff: 50 * time.Millisecond, coolDown: 10 * time.Millisecond,
		command: 5 * time.Second, stop: 2 * time.Second,
	}}
}

var Family = family
