package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"belljar/app/client"
)

// prompter asks about one approval at a time, as the tray's window does.
type prompter struct {
	*app
	client *client.Client
	// changed has an item when the list is worth reading again.
	changed chan struct{}
	lines   chan string
	skipped map[string]bool
}

// answerAsTheyCome returns at Ctrl-C, or at the end of the input.
func (a *app) answerAsTheyCome(ctx context.Context, c *client.Client) error {
	listening, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	events, err := c.EventsAnswering(listening)
	if err != nil {
		return err
	}
	p := &prompter{app: a, client: c, changed: make(chan struct{}, 1), lines: make(chan string), skipped: map[string]bool{}}
	go func() { stop(p.follow(events)) }()
	if !a.json {
		go p.read(listening)
	}
	a.note("Waiting for requests. Ctrl-C ends this.")
	for err == nil {
		err = p.next(listening)
	}
	if ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *prompter) follow(events *client.EventStream) error {
	for {
		event, err := events.Next()
		if err != nil {
			return err
		}
		if event.Approval != nil || event.Type == client.EventReset {
			select {
			case p.changed <- struct{}{}:
			default:
			}
		}
	}
}

func (p *prompter) read(ctx context.Context) {
	defer close(p.lines)
	for lines := bufio.NewScanner(p.stdin); lines.Scan(); {
		select {
		case p.lines <- strings.TrimSpace(lines.Text()):
		case <-ctx.Done():
			return
		}
	}
}

// next deals with the oldest approval, or waits for one.
func (p *prompter) next(ctx context.Context) error {
	list, err := p.client.Approvals(ctx)
	if err != nil {
		return err
	}
	open := slices.DeleteFunc(list.Approvals, func(a client.Approval) bool { return p.skipped[a.ID] })
	switch {
	case len(open) == 0:
		return p.idle(ctx)
	case p.json:
		p.skipped[open[0].ID] = true
		return p.printJSON(open[0])
	}
	err = p.ask(ctx, open[0], open[1:])
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status != 0 {
		p.note("%v", refusal)
		return nil
	}
	return err
}

// idle drops what is typed, which must not answer a question that nobody has seen.
func (p *prompter) idle(ctx context.Context) error {
	select {
	case <-p.changed:
	case _, ok := <-p.lines:
		if !ok {
			return io.EOF
		}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (p *prompter) ask(ctx context.Context, a client.Approval, later []client.Approval) error {
	_, _ = fmt.Fprint(p.stdout, "\n"+question(a, later))
	line, err := p.line(ctx, a, "> ")
	if err != nil {
		return err
	}
	if line == "" {
		p.skipped[a.ID] = true
		return nil
	}
	answer, ok := parseAnswer(line)
	if !ok {
		p.note("That is not one of the answers.")
		return nil
	}
	if prompt := folderPrompts[a.Kind]; answer.Allow && prompt != "" {
		typed, err := p.line(ctx, a, prompt)
		if err != nil || typed == "" {
			return err
		}
		// A terminal puts quotes around a folder that is dropped on it.
		path, err := folderPath(strings.Trim(typed, `'"`))
		if err != nil {
			p.note("That is no folder: %v.", err)
			return nil
		}
		if a.Kind == client.ApprovalFiles {
			answer.SaveTo = path
		} else {
			answer.Folder = &client.Folder{Path: path}
		}
	}
	return p.answer(ctx, p.client, a.ID, answer)
}

var folderPrompts = map[string]string{client.ApprovalFolder: "Folder to share: ", client.ApprovalFiles: "Folder to save in: "}

// line keeps to its approval even if that is settled elsewhere, so that what is
// being typed never answers another.
func (p *prompter) line(ctx context.Context, a client.Approval, prompt string) (string, error) {
	_, _ = fmt.Fprint(p.stdout, prompt)
	for changed := p.changed; ; {
		select {
		case line, ok := <-p.lines:
			if !ok {
				return "", io.EOF
			}
			return line, nil
		case <-changed:
			if now, err := p.client.Approvals(ctx); err != nil || !slices.ContainsFunc(now.Approvals, func(other client.Approval) bool { return other.ID == a.ID }) {
				_, _ = fmt.Fprint(p.stdout, "\nThis one no longer needs an answer. Press Enter to go on. ")
				changed = nil
			}
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
}

func question(a client.Approval, later []client.Approval) string {
	lines := []string{a.SandboxName + " " + wish(a)}
	for _, file := range a.Files {
		lines = append(lines, "  "+describeOffered(file))
	}
	if a.Reason != "" {
		lines = append(lines, fmt.Sprintf("  The agent says (unchecked): %q", a.Reason))
	}
	labels := map[string]string{
		client.ScopeOnce: "[o]nce", client.ScopeSandbox: "[y]es, for this sandbox", client.ScopeAlways: "[a]lways (changes the profile " + a.Profile + ")",
	}
	if a.Kind == client.ApprovalTakeover || a.Kind == client.ApprovalFiles || a.Kind == client.ApprovalSafety {
		labels[client.ScopeOnce] = "[y]es"
	}
	if a.Kind == client.ApprovalImage {
		a.Scopes = []string{client.ScopeSandbox, client.ScopeAlways}
		labels[client.ScopeSandbox], labels[client.ScopeAlways] = "[y]es, for one sandbox", "[a]lways (offers it to every agent)"
	}
	var choices []string
	for _, scope := range a.Scopes {
		choices = append(choices, labels[scope])
	}
	lines = append(lines, "  "+strings.Join(append(choices, "[n]o", "Enter skips"), "   "))
	if a.Site != "" {
		line := "  Add * to cover " + a.Site + " and all its subdomains, as in y*"
		alike := slices.DeleteFunc(later, func(other client.Approval) bool { return other.Sandbox != a.Sandbox || other.Site != a.Site })
		if len(alike) > 0 {
			line += fmt.Sprintf(" (%d more waiting)", len(alike))
		}
		lines = append(lines, line)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(plain(line) + "\n")
	}
	return text.String()
}

func wish(a client.Approval) string {
	switch a.Kind {
	case client.ApprovalHost:
		return "wants to reach " + a.Subject
	case client.ApprovalFolder:
		return fmt.Sprintf("asks for a folder, which you choose. The agent calls it %q", a.Subject)
	case client.ApprovalFiles:
		return "offers you " + count(len(a.Files), "file") + ", to save in a folder that you choose"
	case client.ApprovalSafety:
		return fmt.Sprintf("needs your yes before a step that its model's vendor warns of. It would: %q", a.Subject)
	case client.ApprovalTakeover:
		return "asks you to take over its desktop"
	}
	return "asks for the " + a.Kind + " " + a.Subject
}

func describeOffered(file client.OfferedFile) string {
	return strings.TrimSpace(fmt.Sprintf("%q (%s) %s", file.Name, count(file.Size, "byte"), file.Warning))
}

func parseAnswer(line string) (answer client.Answer, ok bool) {
	word, subdomains := strings.CutSuffix(strings.ToLower(line), "*")
	answer = client.Answer{Allow: true, Subdomains: subdomains}
	switch strings.TrimSpace(word) {
	case "y", "yes":
	case "o", "once":
		answer.Scope = client.ScopeOnce
	case "a", "always":
		answer.Scope = client.ScopeAlways
	case "n", "no":
		answer.Allow = false
	default:
		return client.Answer{}, false
	}
	return answer, true
}
