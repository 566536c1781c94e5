//go:build !windows && !darwin

package hostcas

import (
	"cmp"
	"os"
	"path/filepath"
)

// stored reads where crypto/x509 does, which cannot list a pool.
func stored() (certificates [][]byte) {
	files := []string{"/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("SSL_CERT_DIR"), "/etc/ssl/certs:/etc/pki/tls/certs")) {
		entries, _ := os.ReadDir(dir) // Each system has only some of these.
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	for _, file := range files {
		certificates = append(certificates, decode(read(file))...)
	}
	return certificates
}
