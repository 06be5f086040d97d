package config

import (
	"slices"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
)

// steps checks a list of steps, and returns the scope that follows them.
func (c *Checker) steps(steps []*Step, s scope, owner string) scope {
	var own []string
	for _, step := range steps {
		step.Kind = c.kind(step.Source, step, "this step", "")
		c.condition(step.At("if"), step.If)
		c.templates(step.Source, step, s, "output", "when")
		if check := stepChecks[step.Kind]; check != nil {
			check(c, step, s, owner)
		}
		if step.Kind == "for_each" {
			c.forEach(step, s, owner)
		}
		if slices.Contains(own, step.ID) {
			c.Fail(step.At("id"), "an earlier step has the id %q too.", step.ID)
		}
		if step.ID != "" {
			own = append(own, step.ID)
			s = s.with("steps", append(slices.Clone(s["steps"]), step.ID)).with("steps."+step.ID, c.resultFields(step))
		}
	}
	return s
}

// stepChecks holds what is particular to each kind of step.
var stepChecks = map[string]func(c *Checker, step *Step, s scope, owner string){
	"call":      (*Checker).call,
	"commit":    (*Checker).commit,
	"set":       (*Checker).set,
	"reply":     func(c *Checker, step *Step, s scope, _ string) { c.reply(step.Reply, s) },
	"sleep":     (*Checker).sleep,
	"emit":      (*Checker).emit,
	"service":   (*Checker).serviceStep,
	"wait":      (*Checker).wait,
	"activity":  (*Checker).ownCode,
	"workflow":  (*Checker).ownCode,
	"signal":    (*Checker).ownCode,
	"script":    (*Checker).script,
	"integrate": (*Checker).integrate,
}

func (c *Checker) set(step *Step, s scope, _ string) {
	if _, inLoop := s["item"]; step.ID == "" && !inLoop {
		c.Fail(step.Source, "a `set` step needs an `id`, by which later steps read its values as steps.<id>.")
	}
}

func (c *Checker) reply(r *Reply, s scope) {
	c.templates(r.Source, r, s)
	c.Keyed(r.At("headers"), r.Headers)
	if r.Status != nil && r.Status.Constant() {
		if _, err := ReplyStatus(r.Status.Source()); err != nil {
			c.Fail(r.At("status"), "%v.", err)
		}
	}
}

func (c *Checker) sleep(step *Step, _ scope, _ string) {
	if step.Sleep.Constant() {
		if _, err := WakeTime(value.Text(step.Sleep.Source()), job.Now()); err != nil {
			c.Fail(step.At("sleep"), "%v.", err)
		}
	}
}

func (c *Checker) emit(step *Step, _ scope, _ string) {
	if !step.Emit.Constant() {
		return
	}
	known := c.Messages()
	if name := value.Text(step.Emit.Source()); !slices.Contains(known, name) {
		c.Fail(step.At("emit"), "no agent takes the message %q.%s", name, suggest.Hint(name, known))
	}
}

func (c *Checker) serviceStep(step *Step, _ scope, owner string) {
	if service := Lookup(c, step.At("service"), owner, "service", step.Service, c.Services); service != nil {
		c.with(step.At("with"), step.With, service.Inputs)
	}
}

func (c *Checker) forEach(step *Step, s scope, owner string) {
	if _, isList := step.ForEach.Source().([]any); !isList && step.ForEach.Constant() {
		c.Fail(step.At("for_each"), "`for_each` takes a list, such as ${ input.items }.")
	}
	if len(step.Steps) == 0 {
		c.Fail(step.Source, "`for_each` needs `steps`.")
	}
	after := c.steps(step.Steps, s.with("item", nil).with("index", nil), owner)
	c.uses(step.At("output"), step.Output, after)
}

func (c *Checker) wait(step *Step, s scope, owner string) {
	if sender := Lookup(c, step.At("wait"), owner, "agent", step.Wait, c.Agents); sender != nil && sender.Correlate == nil {
		c.Fail(step.At("wait"), "%s has no `correlate`, so its messages can't be waited for.", sender.Label())
	}
	if step.Correlate == nil {
		c.Fail(step.Source, "a `wait` step needs `correlate`, the value that its message must have.")
	}
	c.condition(step.At("when"), step.When)
	c.uses(step.At("when"), step.When, s.with("message", nil))
}

// ownCode checks a step that reaches the user's own Temporal code.
func (c *Checker) ownCode(step *Step, _ scope, _ string) {
	args := c.args(step)
	if step.Kind == "signal" && step.WorkflowID == nil {
		c.Fail(step.Source, "a `signal` step needs `workflow_id`.")
	}
	if step.Kind == "signal" && len(args) > 1 {
		c.Fail(step.At("args"), "a signal carries one argument at most.")
	}
	c.retry(step.Retry)
	c.withoutStatuses(step.Retry)
}

// args checks a step's arguments, and returns them if they are written one by one.
func (c *Checker) args(step *Step) []any {
	args, isList := step.Args.Source().([]any)
	if _, isText := step.Args.Source().(string); step.Args != nil && !isList && (!isText || step.Args.Constant()) {
		c.Fail(step.At("args"), "`args` must be a list, with a - before each argument.")
	}
	return args
}
