// Package cua speaks the protocol of Cua's computer-server, as its clients did before
// Cua 0.9, and keeps the links that such a client is given.
package cua

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/vendors"
)

// Computer is a sandbox, used under the guards and the timeline of its own routes.
type Computer interface {
	vendors.Computer
	Exec(ctx context.Context, req client.ExecRequest) (client.ExecResult, error)
	Append(ctx context.Context, path string, content []byte) error
	MakeDir(ctx context.Context, path string) error
	Clipboard(ctx context.Context) (string, error)
	SetClipboard(ctx context.Context, text string) error
	ChangeWindow(ctx context.Context, id string, req client.WindowRequest) error
	Elements(ctx context.Context) (client.ElementList, error)
}

// Reply is the answer to one command.
type Reply = map[string]any

// params has the parameters of every command. One that is null is absent.
type params struct {
	X, Y                   *float64
	ScrollX                *float64 `json:"scroll_x"`
	ScrollY                *float64 `json:"scroll_y"`
	Clicks, Timeout        *float64
	Length                 *int64
	Offset                 int64
	Width, Height, Quality float64
	Keys, Args             []string
	Append                 bool
	// Path is a file's, or a drag's.
	Path   json.RawMessage
	Window json.RawMessage `json:"window_id"`
	Bytes  []byte          `json:"content_b64"`

	Button, Text, Key, Direction, Format, Command, Content, Target, App, Role, Title, Value string
}

// command is one row of the protocol.
type command struct {
	// params names them, each that is optional with "=" and its default in JSON.
	params string
	run    func(context.Context, Computer, params) (Reply, error)
}

var commands = func() map[string]command {
	all := map[string]command{}
	for _, group := range []map[string]command{inputCommands, desktopCommands, systemCommands} {
		maps.Copy(all, group)
	}
	return all
}()

var aliases = map[string]string{
	"click": "left_click", "tap": "left_click", "type": "type_text", "key": "press_key", "shell": "run_command", "exec": "run_command",
	"read_file": "read_text", "write_file": "write_text", "ls": "list_dir", "mkdir": "create_dir", "rm": "delete_file", "rmdir": "delete_dir",
}

// Request is a command that the protocol has.
type Request struct {
	name   string
	params json.RawMessage
}

// Parse reads the body of POST /cmd, or a message to /ws.
func Parse(data []byte) (Request, error) {
	var raw struct {
		Command string
		Params  json.RawMessage
	}
	if err := json.Unmarshal(data, &raw); err != nil {
		return Request{}, invalid(`The request must be JSON, such as {"command":"screenshot"}.`)
	}
	name := cmp.Or(aliases[fold(raw.Command)], fold(raw.Command))
	if _, ok := commands[name]; !ok {
		return Request{}, invalid("Unknown command: %.60q.", raw.Command).WithHint("GET /commands lists them.")
	}
	return Request{name, raw.Params}, nil
}

// Run checks the parameters and runs the command.
func (r Request) Run(ctx context.Context, computer Computer) (Reply, error) {
	var p params
	var given map[string]json.RawMessage
	if len(r.params) > 0 {
		if err := json.Unmarshal(r.params, &given); err != nil {
			return nil, invalid("params must be an object.")
		}
	}
	known := map[string]json.RawMessage{}
	for param := range strings.FieldsSeq(commands[r.name].params) {
		name, otherwise, optional := strings.Cut(param, "=")
		switch value := given[name]; {
		case value != nil && string(value) != "null":
			known[name] = value
		case optional:
			known[name] = json.RawMessage(otherwise)
		default:
			return nil, invalid("%s needs %s.", r.name, name)
		}
	}
	data, _ := json.Marshal(known) // It was all read as JSON.
	err := json.Unmarshal(data, &p)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, invalid("%s cannot be a JSON %.40s.", wrong.Field, wrong.Value)
	} else if err != nil {
		return nil, invalid("The params cannot be read: %.100s.", err)
	}
	return commands[r.name].run(ctx, computer, p)
}

// Answer completes a reply. A failure always has words, as clients notice no other kind.
func Answer(reply Reply, err error) Reply {
	if reply == nil || err != nil && !errors.Is(err, errTimedOut) {
		reply = Reply{}
	}
	if reply["success"] = err == nil; err != nil {
		f := fault.From(err)
		// The prefix keeps a guest's words from being those that make a client send the command again.
		reply["error"], reply["code"] = strings.TrimSpace("Belljar: "+f.Detail+" "+f.Hint), f.Code
	}
	return reply
}

// Catalogue is the answer to GET /commands.
func Catalogue() Reply {
	listed := Reply{}
	for name, c := range commands {
		list := []Reply{}
		for param := range strings.FieldsSeq(c.params) {
			name, otherwise, optional := strings.Cut(param, "=")
			list = append(list, Reply{"name": name, "required": !optional, "default": json.RawMessage(cmp.Or(otherwise, "null"))})
		}
		entry := Reply{"params": list}
		if others := slices.DeleteFunc(slices.Sorted(maps.Keys(aliases)), func(alias string) bool { return aliases[alias] != name }); len(others) > 0 {
			entry["aliases"] = others
		}
		listed[name] = entry
	}
	return Reply{"commands": listed, "aliases": aliases}
}

func constant(names string, reply Reply) command {
	return command{names, func(context.Context, Computer, params) (Reply, error) { return maps.Clone(reply), nil }}
}

func invalid(format string, args ...any) *fault.Error {
	return fault.New(fault.Invalid, format, args...)
}

func fold(word string) string { return strings.ToLower(strings.TrimSpace(word)) }
