//go:build !windows

package winhost

// Read finds no facts, as this is not Windows.
func Read() Facts { return Facts{} }
