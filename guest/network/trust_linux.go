package network

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"errors"
	"os"

	"belljar/guest/wire"
)

const (
	bundleFile = "/etc/ssl/certs/ca-certificates.crt"
	// localFile keeps the authorities in the bundle when a package makes that anew.
	localFile  = "/usr/local/share/ca-certificates/belljar.crt"
	policyFile = "/etc/chromium/policies/managed/belljar-gate.json"
)

// trust makes the system and Chromium trust the gate and what the host does, and
// sets Chromium's policy.
func trust(config wire.Network) error {
	ca, _ := pem.Decode(config.CA)
	if ca == nil {
		return wire.Errorf(wire.Invalid, "The gate's certificate is not PEM.")
	}
	bundle, err := os.ReadFile(bundleFile)
	if err != nil {
		return err
	}
	bundle, local, added := amend(bundle, append([][]byte{ca.Bytes}, config.HostCAs...))
	policy := map[string]any{
		"CACertificates": added,
		// The gate must see the name that a connection is for.
		"EncryptedClientHelloEnabled": false,
		"RemoteDebuggingAllowed":      config.BrowserDebugging,
	}
	if !config.BrowserExtensions {
		policy["ExtensionInstallBlocklist"] = []string{"*"}
		policy["NativeMessagingUserLevelHosts"] = false
	}
	encoded, err := json.Marshal(policy)
	return errors.Join(err, replace(bundleFile, bundle), replace(localFile, local), replace(policyFile, encoded), orderCiphers())
}

// replace gives a file new content in one step, unless it has that already.
func replace(path string, content []byte) error {
	if old, _ := os.ReadFile(path); bytes.Equal(old, content) {
		return nil
	}
	// Chromium reads every file in its policy folder, so this one is elsewhere.
	const staged = "/etc/belljar/staged"
	if err := os.WriteFile(staged, content, 0o644); err != nil {
		return err
	}
	return os.Rename(staged, path)
}
