// Command probe stands for the programs that Wine lacks.
package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

func main() {
	if len(os.Args) == 1 {
		shell()
	}
	switch args := os.Args[2:]; os.Args[1] {
	case "echo":
		dir, _ := os.Getwd()
		fmt.Fprintf(os.Stderr, "%q %s %s", args, os.Getenv("GREETING"), filepath.Base(dir))
		_, _ = io.Copy(os.Stdout, os.Stdin)
		os.Exit(7)
	case "tick":
		for range 3000 {
			if f, err := os.OpenFile(args[0], os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644); err == nil {
				_, _ = f.WriteString(".")
				_ = f.Close()
			}
			time.Sleep(30 * time.Millisecond)
		}
	case "leave":
		self, _ := os.Executable()
		child := exec.Command(self, "tick", args[0])
		child.Stdout = os.Stdout
		must(child.Start())
		fmt.Println("left")
	case "console":
		var info windows.ConsoleScreenBufferInfo
		must(windows.GetConsoleScreenBufferInfo(windows.Stdout, &info))
		fmt.Printf("%dx%d\n", info.Size.X, info.Size.Y)
	case "fetch":
		req, err := http.NewRequest(http.MethodGet, args[0], nil)
		must(err)
		if req.URL.Scheme == "https" {
			req.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
		}
		transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots()}}
		response, err := transport.RoundTrip(req)
		must(err)
		fmt.Println(response.Status)
		_, _ = io.Copy(os.Stdout, response.Body)
	case "wininet":
		must(os.Unsetenv("HTTP_PROXY"))
		wininet(args[0])
	}
}

// roots reads Windows's store, for Go to check against. Wine 8 fails one good ECDSA signature in a hundred.
func roots() *x509.CertPool {
	store, err := windows.CertOpenSystemStore(0, windows.StringToUTF16Ptr("ROOT"))
	must(err)
	pool := x509.NewCertPool()
	for c, err := windows.CertEnumCertificatesInStore(store, nil); err == nil; c, err = windows.CertEnumCertificatesInStore(store, c) {
		if root, err := x509.ParseCertificate(bytes.Clone(unsafe.Slice(c.EncodedCert, c.Length))); err == nil {
			pool.AddCert(root)
		}
	}
	return pool
}

// shell runs cmd.exe on this process's console. Wine 8 gives a process on a pseudo
// console no standard handles.
func shell() {
	cmd := exec.Command(`C:\windows\system32\cmd.exe`)
	in, err := os.OpenFile("CONIN$", os.O_RDWR, 0)
	must(err)
	out, err := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	must(err)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, out
	_ = cmd.Run()
	os.Exit(cmd.ProcessState.ExitCode())
}

// wininet fetches as Windows's own programs do, through the user's proxy setting.
func wininet(url string) {
	dll := windows.NewLazySystemDLL("wininet.dll")
	session, _, _ := dll.NewProc("InternetOpenW").Call(0, 0, 0, 0, 0)
	request, _, err := dll.NewProc("InternetOpenUrlW").Call(session, uintptr(unsafe.Pointer(windows.StringToUTF16Ptr(url))), 0, 0, 0, 0)
	if request == 0 {
		log.Fatal(err)
	}
	const statusAsNumber = 19 | 0x20000000
	status, size, body := uint32(0), uint32(4), make([]byte, 4096)
	_, _, _ = dll.NewProc("HttpQueryInfoW").Call(request, statusAsNumber, uintptr(unsafe.Pointer(&status)), uintptr(unsafe.Pointer(&size)), 0)
	_, _, _ = dll.NewProc("InternetReadFile").Call(request, uintptr(unsafe.Pointer(&body[0])), uintptr(len(body)), uintptr(unsafe.Pointer(&size)))
	fmt.Printf("%d\n%s", status, body[:size])
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
