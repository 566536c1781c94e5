package tasks

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"belljar/app/client"
	"belljar/app/settings"
	"belljar/app/tasks/pipe"
)

// The program gets these variables and no others, so none of an SDK's own.
var (
	systemVariables = []string{"SYSTEMROOT", "SSL_CERT_FILE", "SSL_CERT_DIR"}
	proxyVariables  = []string{"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"}
)

func environment(proxy string) []string {
	env := []string{}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if slices.Contains(systemVariables, name) || proxy == settings.ProxyAuto && slices.Contains(proxyVariables, name) {
			env = append(env, variable)
		}
	}
	return env
}

// supervise runs the program until it has reported its end or ctx ends. Should
// the daemon die, the program's input closes, which ends it on every OS.
func (t *task) supervise(ctx context.Context, program string, order pipe.Order) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	cmd := exec.CommandContext(ctx, program)
	if cmd.Env = environment(order.Proxy); order.Proxy == settings.ProxyAuto || order.Proxy == settings.ProxyNone {
		order.Proxy = ""
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return ending{client.TaskFailed, fmt.Sprintf("The agent's program could not be started: %v. Install Belljar again.", err)}
	}
	var telling sync.WaitGroup
	telling.Go(func() { t.tell(ctx, json.NewEncoder(input), order) })
	var report pipe.Report
	for reports := json.NewDecoder(output); report.State == ""; t.take(report) {
		if report = (pipe.Report{}); reports.Decode(&report) != nil {
			break
		}
	}
	kill()
	exit := cmd.Wait()
	telling.Wait()
	if report.State == "" {
		return ending{client.TaskFailed, fmt.Sprintf("The agent's program ended unexpectedly (%v).", exit)}
	}
	return ending{report.State, report.Result}
}

// tell sends the order, and then how the sandbox stands whenever that changes.
func (t *task) tell(ctx context.Context, to *json.Encoder, order pipe.Order) {
	var sight pipe.Sight
	for err := to.Encode(order); err == nil; {
		view, changed := t.sandbox.Watch()
		if view.Phase == client.Stopped && !view.Suspended {
			t.end(ending{client.TaskFailed, "The sandbox stopped. " + view.StopReason})
			return
		}
		if sight.Closed = pipe.Closed(view); sight.Closed != "" {
			sight.Breaks++
		}
		err = to.Encode(sight)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
