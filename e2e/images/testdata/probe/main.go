// Command probe tells, in an image that has nothing else, what it finds around itself.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"syscall"
	"time"
)

func main() {
	var err error
	switch args := os.Args[1:]; args[0] {
	case "self":
		dir, _ := os.Getwd()
		fmt.Println(os.Getuid(), os.Getgid(), dir, os.Getenv("GREETING"), os.Getenv("HOME"))
	case "stat":
		var s syscall.Stat_t
		value := make([]byte, 64)
		err = syscall.Lstat(args[1], &s)
		n, _ := syscall.Getxattr(args[1], "user.note", value)
		fmt.Printf("%o %d:%d %d %s\n", s.Mode&0o7777, s.Uid, s.Gid, s.Nlink, value[:max(n, 0)])
	case "room":
		var s syscall.Statfs_t
		err = syscall.Statfs("/", &s)
		fmt.Println(s.Bavail * uint64(s.Bsize) >> 30)
	case "get":
		var res *http.Response
		if res, err = http.Get(args[1]); err == nil {
			_, err = io.Copy(os.Stdout, res.Body)
		}
	case "stay":
		err = os.WriteFile("started", fmt.Append(nil, os.Getuid()), 0o644)
		time.Sleep(time.Hour)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}
