package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"belljar/app/client"
)

// dialogue is a review that asks. Nothing is written until the last answer.
type dialogue struct {
	*review
	lines *bufio.Scanner
}

func (r *review) converse(ctx context.Context) error {
	d := &dialogue{r, bufio.NewScanner(interruptible(ctx, r.stdin))}
	err := d.aboutChanges(ctx)
	if err == nil {
		err = d.aboutDownloads(ctx)
	}
	if errors.Is(err, io.EOF) {
		d.note("The rest still waits for review.")
		return nil
	}
	return err
}

func (d *dialogue) line(prompt string) (string, error) {
	_, _ = fmt.Fprint(d.stdout, plain(prompt)+" ")
	if !d.lines.Scan() {
		return "", cmp.Or(d.lines.Err(), io.EOF)
	}
	return strings.TrimSpace(d.lines.Text()), nil
}

// choose returns the first letter of one of words, the first of which Enter
// means. To quit is io.EOF.
func (d *dialogue) choose(prompt string, words ...string) (byte, error) {
	for {
		line, err := d.line(prompt)
		if err != nil {
			return 0, err
		}
		for _, word := range append(words, "quit") {
			switch {
			case !strings.HasPrefix(word, strings.ToLower(line)):
			case word == "quit":
				return 0, io.EOF
			default:
				return word[0], nil
			}
		}
	}
}

func (d *dialogue) aboutChanges(ctx context.Context) error {
	if len(d.unfolded()) == 0 {
		return nil
	}
	paths := selected(d.changes.Changes)
	answer, err := d.choose(fmt.Sprintf("[E]ach with its diff, [a]pply the %d without a mark, or [q]uit?", len(paths)), "each", "apply")
	if err == nil && answer == 'e' {
		paths, err = d.pick(ctx, d.unfolded(), "Apply it?")
	}
	if err != nil || len(paths) == 0 {
		return err
	}
	return d.apply(ctx, paths)
}

func (d *dialogue) pick(ctx context.Context, changes []client.Change, question string) (paths []string, err error) {
	for _, c := range changes {
		if err := d.show(ctx, c.Path); err != nil {
			return nil, err
		}
		if c.Refused {
			continue
		}
		// The start of a long diff, with the marks, may have scrolled away.
		answer, err := d.choose(strings.TrimSpace(fmt.Sprintf("%s: %s", c.Path, c.Reason))+" "+question+" [y]es, [N]o, [d]one picking, [q]uit", "no", "yes", "done")
		switch {
		case err != nil:
			return nil, err
		case answer == 'd':
			return paths, nil
		case answer == 'y':
			paths = append(paths, c.Path)
		}
	}
	return paths, nil
}

func (d *dialogue) aboutDownloads(ctx context.Context) error {
	if len(d.changes.Downloads) == 0 {
		return nil
	}
	paths := selected(d.changes.Downloads)
	answer, err := d.choose(fmt.Sprintf("Downloads: [E]ach in turn, [s]ave the %d without a mark, or [q]uit?", len(paths)), "each", "save")
	if err == nil && answer == 'e' {
		paths, err = d.pick(ctx, d.changes.Downloads, "Save it?")
	}
	if err != nil || len(paths) == 0 {
		return err
	}
	typed, err := d.line("Folder to save them in:")
	if err != nil || typed == "" {
		return cmp.Or(err, io.EOF)
	}
	// A terminal puts quotes around a folder that is dropped on it.
	to, err := folderPath(strings.Trim(typed, `'"`))
	if err != nil {
		return err
	}
	return d.save(ctx, paths, to)
}
