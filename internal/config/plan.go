package config

import (
	"cmp"
	"regexp"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/expression"
	"github.com/undercover/undercover/internal/data/value"
)

// Plan is everything that a job runs. The job carries it, so a later config can't change its steps.
type Plan struct {
	Body
	// Services holds those that its steps run.
	Services map[string]*Body `json:"services,omitempty"`
	// Integrations holds those that its steps run.
	Integrations map[string]*Integration `json:"integrations,omitempty"`

	// Stored is the plan's JSON.
	Stored value.Doc `json:"-"`
	// Replies is set if a step may answer the sender.
	Replies bool `json:"-"`
}

// Mail is the step that an agent's `suppress` or `correlate` stands for.
type Mail struct {
	Agent string       `json:"agent"`
	Value *Template    `json:"value"`
	For   job.Duration `json:"for"`
}

var wholeInput = mustCompile("${ input }")

func (a *Agent) plan(c *Config) {
	body := *a.body(c)
	body.Steps = slices.Clone(body.Steps)
	if s := a.Suppress; s != nil {
		body.Steps = slices.Insert(body.Steps, 0, &Step{Kind: "suppress", Mail: &Mail{a.Name, s.By, s.For}})
	}
	if a.Correlate != nil {
		keep := a.Keep
		if !a.Has("keep") {
			keep = job.Duration(defaultKeep)
		}
		body.Steps = append(body.Steps, &Step{Kind: "correlate", Mail: &Mail{a.Name, a.Correlate, keep}, Body: cmp.Or(body.Output, wholeInput)})
	}
	a.Plan = c.NewPlan(body)
}

// NewPlan makes the plan that runs a body.
func (c *Config) NewPlan(body Body) *Plan {
	p := &Plan{Body: body, Services: map[string]*Body{}, Integrations: map[string]*Integration{}}
	c.walk(&body, func(step *Step) {
		if service := c.Services[step.Service]; service != nil {
			p.Services[step.Service] = &service.Body
		}
		if integration := c.Integrations[step.Integrate]; integration != nil {
			p.Integrations[step.Integrate] = integration
		}
		p.Replies = p.Replies || step.mayReply()
	})
	p.Stored = job.Marshal(p)
	return p
}

// compiled spares compiling a plan's expressions for each job.
var compiled, _ = lru.New[string, *Plan](2048)

// ReadPlan compiles the plan that a job carries.
func ReadPlan(stored value.Doc) (*Plan, error) {
	if p, ok := compiled.Get(string(stored)); ok {
		return p, nil
	}
	p := &Plan{Stored: stored}
	if err := job.Unmarshal(stored, p); err != nil {
		return nil, err
	}
	for _, body := range append(Sorted(p.Services), &p.Body) {
		if err := readKeys(body.Steps); err != nil {
			return nil, err
		}
	}
	compiled.Add(string(stored), p)
	return p, nil
}

// Repliers lists the steps that may answer the sender.
func (p *Plan) Repliers() []*Step {
	steps := repliers(p.Steps)
	for _, service := range p.Services {
		steps = append(steps, repliers(service.Steps)...)
	}
	return steps
}

func repliers(steps []*Step) (found []*Step) {
	for _, step := range steps {
		found = append(found, repliers(step.Steps)...)
		if step.mayReply() {
			found = append(found, step)
		}
	}
	return found
}

// ReadsRequest reports whether a script reads the request for itself, in whatever format.
func (p *Plan) ReadsRequest() bool {
	return slices.ContainsFunc(p.Repliers(), func(step *Step) bool { return step.ScriptAnswers })
}

var scriptReadsBody = regexp.MustCompile(`\bevent\s*(\??\.\s*(body|raw)\b|[^\s.?\w])|REQUEST_BODY`)

// ReadsBody reports whether a step or an output may read the event's body or bytes, beside the input.
func (p *Plan) ReadsBody() bool {
	reads := func(t *Template) bool {
		return slices.ContainsFunc(t.Refs(), func(ref expression.Ref) bool {
			return ref.Name == "event" && slices.Contains([]string{"", "body", "raw"}, ref.Field)
		})
	}
	var inSteps func(steps []*Step) bool
	inSteps = func(steps []*Step) bool {
		return slices.ContainsFunc(steps, func(step *Step) bool {
			for key, t := range templates(step, step.Keys) {
				// A line for the log, like a reply, changes nothing outside.
				if key != "log" && reads(t) {
					return true
				}
			}
			return scriptReadsBody.MatchString(step.ScriptSource) || inSteps(step.Steps)
		})
	}
	return slices.ContainsFunc(append(Sorted(p.Services), &p.Body), func(b *Body) bool { return reads(b.Output) || inSteps(b.Steps) })
}
