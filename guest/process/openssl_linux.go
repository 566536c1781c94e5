package process

import "golang.org/x/sys/cpu"

// An emulated processor, which has no AES, runs OpenSSL's plain code two to four
// times as fast as its code for SSSE3.
func init() {
	if cpu.X86.HasSSSE3 && !cpu.X86.HasAES {
		trustEnv["OPENSSL_ia32cap"] = "~0x20000000000"
	}
}
