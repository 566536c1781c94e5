// Package agentloop is the built-in agent: it shows a vendor's model a sandbox's
// screen, and passes the model's tool calls to that vendor's route. It is the only
// importer of the vendors' SDKs, and only belljar-task links it.
package agentloop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"belljar/app/client"
	"belljar/app/tasks/pipe"
)

// maxCutOffs is how many replies in a row may be unusable.
const maxCutOffs = 3

// ending is an end that is not a failure.
type ending struct{ state, result string }

func (e ending) Error() string { return e.result }

type loop struct {
	order   pipe.Order
	desk    *desk
	model   conversation
	line    *line
	album   *album
	reports *json.Encoder
	tokens  int
	cutOffs int
}

// Serve runs the task that input orders, until that ends or input does.
func Serve(input io.Reader, output io.Writer) error {
	l := &loop{reports: json.NewEncoder(output)}
	orders := json.NewDecoder(input)
	if err := orders.Decode(&l.order); err != nil {
		return fmt.Errorf("reading the order: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	l.desk = newDesk(l.order, l.waiting)
	defer l.desk.daemon.Close()
	go func() {
		defer cancel()
		l.desk.follow(orders)
	}()
	err := l.run(ctx)
	end, ok := errors.AsType[ending](err)
	if !ok {
		end = ending{client.TaskFailed, err.Error()}
	}
	return l.reports.Encode(pipe.Report{Tokens: l.tokens, State: end.state, Result: end.result})
}

// report may fail only when the daemon has gone, which also ends the input.
func (l *loop) report(r pipe.Report) {
	r.Tokens = l.tokens
	_ = l.reports.Encode(r)
}

func (l *loop) waiting(why string) { l.report(pipe.Report{Waiting: why}) }

// run always returns an error, which may be an ending.
func (l *loop) run(ctx context.Context) error {
	if err := l.begin(ctx); err != nil {
		return err
	}
	for number := 1; ; number++ {
		switch {
		case number > l.order.MaxSteps:
			return ending{client.TaskLimited, fmt.Sprintf("It reached its limit of %d steps (max_steps).", l.order.MaxSteps)}
		case l.tokens >= l.order.MaxTokens:
			return ending{client.TaskLimited, fmt.Sprintf("It reached its limit of %d tokens (max_tokens).", l.order.MaxTokens)}
		}
		if err := l.step(ctx, number); err != nil {
			return err
		}
	}
}

func (l *loop) begin(ctx context.Context) (err error) {
	if l.order.Version != pipe.Version {
		return errors.New("belljar-task is from another version of Belljar than the daemon. Run `belljar quit`, and try again.")
	}
	if l.line, err = newLine(l.order, l.waiting); err != nil {
		return err
	}
	view, err := l.desk.look(ctx)
	if err != nil {
		return err
	}
	l.album = &album{most: l.order.Screenshots}
	if l.model, err = begin(ctx, setup{l.order, view, l.line.client, l.album}); err != nil {
		return err
	}
	l.model.say(l.order.Prompt, view.png)
	return nil
}

func (l *loop) step(ctx context.Context, number int) error {
	if l.desk.interrupted() {
		if err := l.lookAgain(ctx, "The person has used the computer meanwhile."); err != nil {
			return err
		}
	}
	l.album.thin()
	r, err := l.line.ask(ctx, l.model)
	if err != nil {
		return err
	}
	l.tokens += r.tokens
	step := &client.TaskStep{Number: number, Text: r.text, Actions: r.actions}
	note := func(problem string) {
		step.Problem = problem
		l.report(pipe.Report{Step: step})
	}
	switch {
	case r.refusal != "":
		note("Refused.")
		return ending{client.TaskRefused, "The model or its vendor refused: " + r.refusal}
	case r.cutOff || len(r.actions) == 0 && r.text == "" && number == 1:
		note("The reply was cut off or malformed, so nothing of it was done.")
		return l.askAgain()
	}
	l.cutOffs = 0
	if note(""); len(r.actions) == 0 {
		return ending{client.TaskDone, cmp.Or(r.text, "The model ended without a word.")}
	}
	return l.act(ctx, r, note)
}

// askAgain leaves the reply out of the conversation, where half a call would have no answer.
func (l *loop) askAgain() error {
	if l.cutOffs++; l.cutOffs >= maxCutOffs {
		return fmt.Errorf("%d replies in a row were cut off or malformed. If they were too long, raise tasks.reply_tokens.", maxCutOffs)
	}
	l.model.say("Your last reply was cut off or malformed, and nothing of it was done. Try again, more briefly.", nil)
	return nil
}

func (l *loop) act(ctx context.Context, r *reply, note func(problem string)) error {
	if r.checked {
		l.waiting("The vendor's safety check waits for your answer: see Requests in Belljar's menu, or run `belljar allow`.")
	}
	answer, err := l.desk.act(ctx, r.calls)
	switch {
	case errors.Is(err, errInterrupted):
		// The reply was meant for a screen that is gone, so it too is left out.
		note("Interrupted, so the agent looks at the screen again.")
		return l.lookAgain(ctx, "You were interrupted, and the person may have used the computer. "+
			"Some or none of your last actions were done: "+strings.Join(r.actions, "; ")+".")
	case r.checked && client.IsCode(err, client.CodeForbidden):
		note("The safety check was not passed.")
		return ending{client.TaskRefused, err.Error()}
	case err != nil:
		return err
	}
	note(answer.Failure)
	return l.model.answer(answer.Body)
}

func (l *loop) lookAgain(ctx context.Context, why string) error {
	view, err := l.desk.look(ctx)
	if err == nil {
		l.model.say(why+" This is the screen now. Go on with the task from here.", view.png)
	}
	return err
}
