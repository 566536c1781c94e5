package hostcas

import (
	"bytes"
	"unsafe"

	"golang.org/x/sys/windows"
)

// stored lists the user's root store, which takes in the computer's and the domain's.
func stored() (certificates [][]byte) {
	store, err := windows.CertOpenSystemStore(0, windows.StringToUTF16Ptr("ROOT"))
	if err != nil {
		return nil
	}
	defer func() { _ = windows.CertCloseStore(store, 0) }()
	var at *windows.CertContext
	for {
		if at, err = windows.CertEnumCertificatesInStore(store, at); err != nil {
			return certificates
		}
		certificates = append(certificates, bytes.Clone(unsafe.Slice(at.EncodedCert, at.Length)))
	}
}
