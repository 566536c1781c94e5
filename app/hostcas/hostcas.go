// Package hostcas finds the certificate authorities that this computer trusts,
// such as that of a company's proxy, so that the gate and its guests do too.
package hostcas

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"slices"
	"sync"
)

// fileVariable names a file of further authorities, on every OS.
const fileVariable = "SSL_CERT_FILE"

// Pool verifies servers as this computer does. It is read once.
var Pool = sync.OnceValue(func() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(read(os.Getenv(fileVariable)))
	return pool
})

// List is the authorities in Pool, in DER.
var List = sync.OnceValue(func() [][]byte {
	return trusted(Pool(), append(decode(read(os.Getenv(fileVariable))), stored()...))
})

// trusted leaves out repeats, and what a store holds but does not vouch for.
func trusted(pool *x509.CertPool, candidates [][]byte) [][]byte {
	seen := map[string]bool{}
	return slices.Clone(slices.DeleteFunc(candidates, func(der []byte) bool {
		if seen[string(der)] {
			return true
		}
		seen[string(der)] = true
		certificate, err := x509.ParseCertificate(der)
		if err != nil {
			return true
		}
		chains, err := certificate.Verify(x509.VerifyOptions{Roots: pool})
		return err != nil || len(chains[0]) > 1
	}))
}

// read gives nothing for a file that cannot be read, so that less is trusted.
func read(path string) []byte {
	content, _ := os.ReadFile(path)
	return content
}

func decode(text []byte) (certificates [][]byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, block.Bytes)
		}
	}
	return certificates
}
