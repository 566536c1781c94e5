package lineage

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func stat(id string) (state string, p Process) {
	data, _ := os.ReadFile("/proc/" + id + "/stat")
	var group int
	_, _ = fmt.Sscan(id+string(data[strings.LastIndex(string(data), ")")+1:]), &p.ID, &state, &p.Parent, &group, &p.Session)
	return state, p
}

func procTable() (table []Process, err error) {
	dirs, err := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		if state, p := stat(filepath.Base(dir)); state != "" && state != "Z" {
			table = append(table, p)
		}
	}
	return table, err
}

func TestAGroupHoldsOrphansAndNewSessionsAndNoOthers(t *testing.T) {
	tracker := &Tracker{Table: procTable}
	for group, script := range map[string]string{
		"jobs/agents/1":  "(sleep 60 &); setsid sleep 60 & exec sleep 60",
		"jobs/agents/10": "exec sleep 60",
		"jobs/2":         "exec sleep 60",
	} {
		cmd := exec.Command("sh", "-c", script)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		tracker.Add(group, cmd.Process.Pid)
		t.Cleanup(func() {
			tracker.Kill(group)
			_ = cmd.Wait()
		})
	}
	expect := func(group, want string) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(10 * time.Millisecond) {
			ids, err := tracker.Members(group)
			states := ""
			for _, id := range ids {
				state, _ := stat(fmt.Sprint(id))
				states += state
			}
			if err == nil && states == want {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%s: want the states %q, got %q, %v", group, want, states, err)
			}
		}
	}
	expect("jobs", "SSSSS")
	if err := tracker.Stop("jobs/agents"); err != nil {
		t.Fatal(err)
	}
	expect("jobs/agents", "TTTT")
	expect("jobs/2", "S")
	if err := tracker.Continue("jobs/agents"); err != nil {
		t.Fatal(err)
	}
	expect("jobs", "SSSSS")
	tracker.Kill("jobs/agents/1")
	expect("jobs/agents/1", "")
	expect("jobs", "SS")
}

func TestASessionsNumberIsForgottenOnceItIsOver(t *testing.T) {
	var table []Process
	tracker := &Tracker{Table: func() ([]Process, error) { return table, nil }}
	tracker.Add("jobs/1", 70)
	_, _ = tracker.Members("jobs")
	table = []Process{{ID: 70, Parent: 1, Session: 70}}
	if ids, _ := tracker.Members("jobs"); len(ids) != 0 {
		t.Errorf("a stranger joined: %v", ids)
	}
}
