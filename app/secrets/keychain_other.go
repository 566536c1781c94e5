//go:build !linux

package secrets

const keychainHint = "Unlock the keychain, and start Belljar from your desktop session."

func reachKeychain() error { return nil }
