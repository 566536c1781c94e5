package network

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/cpu"
)

const opensslFile = "/etc/ssl/openssl.cnf"

const chachaFirst = addedFrom + `[openssl_init]
ssl_conf = belljar_ssl
[belljar_ssl]
system_default = belljar_tls
[belljar_tls]
Ciphersuites = TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384
`

// orderCiphers has OpenSSL do as browsers do on a processor with no AES, such as
// an emulated one, where ChaCha20 is several times as fast.
func orderCiphers() error {
	config, err := os.ReadFile(opensslFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if config, _, _ = bytes.Cut(config, []byte(addedFrom)); !cpu.X86.HasAES && !cpu.ARM64.HasAES {
		config = append(config, chachaFirst...)
	}
	return replace(opensslFile, config)
}
