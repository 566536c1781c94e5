package network

import (
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"

	"belljar/guest/wire"
)

// authoritiesFile is for programs that do not read Windows's store.
const authoritiesFile = "authorities.pem"

// browsers are the keys of the policies of Edge and Chrome.
var browsers = []string{`SOFTWARE\Policies\Microsoft\Edge`, `SOFTWARE\Policies\Google\Chrome`}

// trust makes Windows trust the gate and what the host does, and sets the browsers' policies.
func trust(config wire.Network, dir string) error {
	ca, _ := pem.Decode(config.CA)
	if ca == nil {
		return errors.New("the gate's certificate is not PEM")
	}
	_, bundle, _ := amend(nil, append([][]byte{ca.Bytes}, config.HostCAs...))
	errs := []error{
		addRoots(ca.Bytes, config.HostCAs),
		os.WriteFile(filepath.Join(dir, authoritiesFile), bundle, 0o644),
		// The gate's certificates name no revocation list, which Windows's curl insists on.
		os.WriteFile(filepath.Join(dir, ".curlrc"), []byte("ssl-revoke-best-effort\n"), 0o644),
	}
	for _, browser := range browsers {
		errs = append(errs, setPolicy(browser, config))
	}
	return errors.Join(errs...)
}

// addRoots uses the machine's store. Adding to the user's asks for a click.
func addRoots(gate []byte, hosts [][]byte) error {
	name := windows.StringToUTF16Ptr("ROOT")
	result, _, err := certOpenStore.Call(windows.CERT_STORE_PROV_SYSTEM, 0, 0, windows.CERT_SYSTEM_STORE_LOCAL_MACHINE, uintptr(unsafe.Pointer(name)))
	if result == 0 {
		return err
	}
	store := windows.Handle(result)
	defer func() { _ = windows.CertCloseStore(store, 0) }()
	for _, der := range hosts {
		_ = addRoot(store, der) // One that Windows cannot read is of no use to it.
	}
	err = addRoot(store, gate)
	const commit = 3
	_, _, _ = certControlStore.Call(uintptr(store), 0, commit, 0) // A store that writes at once need not know the call.
	return err
}

var (
	crypt32 = windows.NewLazySystemDLL("crypt32.dll")
	// Package windows has it too, but takes the name as a number, which a growing stack would leave behind.
	certOpenStore    = crypt32.NewProc("CertOpenStore")
	certControlStore = crypt32.NewProc("CertControlStore")
)

func addRoot(store windows.Handle, der []byte) error {
	certificate, err := windows.CertCreateCertificateContext(windows.X509_ASN_ENCODING, unsafe.SliceData(der), uint32(len(der)))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CertFreeCertificateContext(certificate) }()
	return windows.CertAddCertificateContextToStore(store, certificate, windows.CERT_STORE_ADD_USE_EXISTING, nil)
}

func setPolicy(browser string, config wire.Network) error {
	key, _, err := registry.CreateKey(registry.LOCAL_MACHINE, browser, registry.ALL_ACCESS)
	if err != nil {
		return err
	}
	defer key.Close()
	for name, on := range map[string]bool{
		"RemoteDebuggingAllowed":        config.BrowserDebugging,
		"NativeMessagingUserLevelHosts": config.BrowserExtensions,
		// The gate must see the name that a connection is for.
		"EncryptedClientHelloEnabled": false,
		// These would each have the owner asked about a host that nobody wanted.
		"HideFirstRunExperience": true, "BackgroundModeEnabled": false, "ComponentUpdatesEnabled": false, "SearchSuggestEnabled": false,
	} {
		err = errors.Join(err, key.SetDWordValue(name, map[bool]uint32{true: 1}[on]))
	}
	blocked, _, failure := registry.CreateKey(key, "ExtensionInstallBlocklist", registry.SET_VALUE)
	if failure != nil {
		return failure
	}
	defer blocked.Close()
	if !config.BrowserExtensions {
		return errors.Join(err, blocked.SetStringValue("1", "*"))
	}
	if failure := blocked.DeleteValue("1"); !errors.Is(failure, registry.ErrNotExist) {
		err = errors.Join(err, failure)
	}
	return err
}
