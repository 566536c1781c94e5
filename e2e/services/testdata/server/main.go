// Command server is the web and MCP server of the tests' guests and sidecars.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	dir, _ := os.Getwd()
	host, _ := os.Hostname()
	self := fmt.Sprint(host, " ", os.Getuid(), " ", dir, " ", os.Getenv("FROM_IMAGE"), " ", os.Getenv("GIVEN"))
	fmt.Println("serving as", self)

	tools := mcp.NewServer(&mcp.Implementation{Name: "guest"}, nil)
	mcp.AddTool(tools, &mcp.Tool{Name: "who"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: self}}}, nil, nil
	})
	http.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
	http.HandleFunc("/who", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, self) })
	http.HandleFunc("/cookies", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Cookie")) })
	http.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html><title>Guest</title>") })
	http.HandleFunc("/fetch", func(w http.ResponseWriter, r *http.Request) {
		answer, err := http.Get(r.URL.Query().Get("url"))
		if err != nil {
			_, _ = fmt.Fprint(w, err)
			return
		}
		defer answer.Body.Close()
		_, _ = fmt.Fprint(w, answer.StatusCode, " ")
		_, _ = io.Copy(w, answer.Body)
	})
	http.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: tick\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	http.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			conn := websocket.NetConn(r.Context(), socket, websocket.MessageText)
			_, _ = io.Copy(conn, conn)
		}
	})
	log.Fatal((&http.Server{Addr: os.Args[1], ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
