package api

import (
	"encoding/base64"
	"math"
	"strings"

	"belljar/app/client"
	"belljar/app/settings"
	"belljar/guest/wire"
)

const defaultExecTimeoutS = 120

// ioEncoding is how a command's input and output are held in JSON.
type ioEncoding string

func parseEncoding(name string) (ioEncoding, error) {
	switch foldWord(name) {
	case "", client.EncodingText:
		return client.EncodingText, nil
	case client.EncodingBase64:
		return client.EncodingBase64, nil
	}
	return "", invalidf("There is no encoding %.40q.", name).WithHint("Use text or base64.")
}

// encode leaves bytes that are not UTF-8 for the JSON encoder to replace.
func (e ioEncoding) encode(data []byte) string {
	if e == client.EncodingBase64 {
		return base64.StdEncoding.EncodeToString(data)
	}
	return string(data)
}

func (e ioEncoding) decode(text string) ([]byte, error) {
	if e == client.EncodingBase64 {
		return base64.StdEncoding.DecodeString(text)
	}
	return []byte(text), nil
}

// checkCommand turns a request into what the guest runs.
func checkCommand(req client.ExecRequest, encoding ioEncoding, config *settings.Config) (wire.Exec, error) {
	command := wire.Exec{
		Command: req.Command, Argv: req.Argv, Cwd: req.Cwd, Env: req.Env, Root: req.Root,
		MaxOutput: settings.OutputBytes.In(config), MaxBackground: settings.Processes.In(config),
	}
	if err := checkWords(req, config); err != nil {
		return command, err
	}
	var err error
	if command.Stdin, err = encoding.decode(req.Stdin); err != nil {
		return command, invalidf("stdin cannot be read: %v.", err).WithHint("The encoding base64 applies to stdin too.")
	}
	command.TimeoutMS, err = execTimeoutMS(req)
	return command, err
}

// checkWords checks all that the guest's kernel takes as C strings.
func checkWords(req client.ExecRequest, config *settings.Config) error {
	switch {
	case req.Command != "" && len(req.Argv) > 0:
		return invalidf("Give command or argv, not both.")
	case req.Command == "" && (len(req.Argv) == 0 || req.Argv[0] == ""):
		return invalidf("There is nothing to run.").WithHint(`Give a shell "command", or a program and its arguments as "argv".`)
	}
	words := append([]string{req.Command, req.Cwd}, req.Argv...)
	for name, value := range req.Env {
		if name == "" || strings.Contains(name, "=") {
			return invalidf("%.40q cannot be the name of a variable in env.", name)
		}
		words = append(words, name, value)
	}
	all := strings.Join(words, " ")
	if strings.ContainsRune(all, 0) {
		return invalidf("A command, its cwd and its env cannot hold a NUL character.").WithHint("Pass such data as stdin.")
	}
	return settings.CommandBytes.Check(config, "The size of the command", len(strings.TrimSpace(all)))
}

func execTimeoutMS(req client.ExecRequest) (int64, error) {
	switch seconds := req.TimeoutS; {
	case seconds == nil && req.Background:
		return 0, nil
	case seconds == nil:
		return defaultExecTimeoutS * 1000, nil
	case *seconds < 0 || *seconds > settings.MaxSeconds:
		return 0, invalidf("timeout_s must be from 0, which is none, to %d.", settings.MaxSeconds)
	default:
		return int64(math.Ceil(*seconds * 1000)), nil
	}
}
