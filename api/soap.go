package api

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/config"
	"github.com/undercover/undercover/internal/core/interp"
	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/wire"
	"github.com/undercover/undercover/starter"
)

// webService returns the agents of the service that the path names, and the fields that IBM's path adds.
func (d *delivery) webService() ([]*config.Agent, map[string]string, error) {
	name := d.Param("service")
	fields := job.Fields()
	if name == "" {
		path, isService := strings.CutSuffix(d.Param("path"), ".tws")
		parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
		if !isService || len(parts) < 2 || len(parts) > 3 {
			return nil, nil, starter.Refuse(starter.NotFound, "The path must be /teamworks/webservices/{app}/{service}.tws, with or without a snapshot after the app.")
		}
		if err := starter.CheckApp(d.config, parts[0]); err != nil {
			return nil, nil, err
		}
		name = parts[len(parts)-1]
		fields = job.Fields("app", parts[0], "snapshot", strings.Join(parts[1:len(parts)-1], ""))
	}
	if agents := d.config.OnSOAP(name); len(agents) > 0 {
		return agents, fields, nil
	}
	return nil, nil, starter.Refuse(starter.NotFound, "There is no web service %q.%s", name, d.hint(name, d.config.WebServices()))
}

// wsdl describes the operations that the sender may call.
func (s *Server) wsdl(d *delivery) error {
	agents, _, err := d.webService()
	if err != nil {
		return err
	}
	if _, err := d.submission(agents); err != nil {
		return err
	}
	var namespace string
	for _, a := range agents {
		namespace = cmp.Or(namespace, a.SOAP.Namespace)
	}
	location := url.URL{Scheme: "http", Host: d.Request.Host, Path: d.Request.URL.Path}
	if d.Request.TLS != nil || d.GetHeader("X-Forwarded-Proto") == "https" {
		location.Scheme = "https"
	}
	agents = slices.DeleteFunc(slices.Clone(agents), func(a *config.Agent) bool { return !d.config.Admits(a, d.caller) })
	document, err := wire.WriteWSDL(agents, namespace, location.String())
	if err == nil {
		d.Data(http.StatusOK, wire.SOAP11.ContentType(""), document)
	}
	return err
}

// soap takes a call to a published operation, and answers with its job's result.
func (s *Server) soap(d *delivery) error {
	agents, fields, err := d.webService()
	if err != nil {
		return err
	}
	root, err := wire.ParseXML(d.GetHeader("Content-Type"), d.body)
	if err != nil {
		return starter.Refuse(starter.Unreadable, "The request isn't valid XML: %v.", err)
	}
	envelope, a, err := d.openEnvelope(root)
	if err != nil {
		return err
	}
	sub, err := d.operation(agents, envelope.Content, a)
	if err != nil {
		return err
	}
	a.Event.Fields = fields
	wait, err := waitParameter(d.Context)
	if err != nil {
		return err
	}
	receipts, err := s.store(d, sub)
	if err != nil {
		return err
	}
	// With no job, the agent's `if` has said no, and the response is empty.
	receipt := &starter.Receipt{Status: job.Done}
	d.nameJobs(receipts)
	if len(receipts) > 0 {
		receipt = &receipts[0]
		s.result(d, receipt, wait)
	}
	writeResponse(d.Context, sub.Agents[0], envelope, receipt)
	return nil
}

// openEnvelope reads a request's envelope: its version, which its faults then have too, its login
// and its id. The arrival has no body yet.
func (d *delivery) openEnvelope(root *wire.Element) (*wire.Envelope, *interp.Arrival, error) {
	envelope, err := wire.ReadEnvelope(root)
	if errors.Is(err, wire.ErrSOAPVersion) {
		d.refuse = faultWriter(wire.SOAP11, wire.VersionMismatchFault, nil)
	}
	if err != nil {
		return nil, nil, starter.Refuse(starter.Unreadable, "The request can't be read: %v.", err)
	}
	d.refuse = faultWriter(envelope.Version, "", nil)
	if block := envelope.NotUnderstood(); block != nil {
		d.refuse = faultWriter(envelope.Version, wire.MustUnderstandFault, nil)
		return nil, nil, starter.Refuse(starter.Unreadable, "The header {%s}%s must be understood, and isn't.", block.Name.Space, block.Name.Local)
	}
	if envelope.Content == nil {
		return nil, nil, starter.Refuse(starter.Unreadable, "The request's Body is empty.")
	}
	if name, password, ok := envelope.Login(); ok && d.caller == nil {
		d.caller, d.denied = login(d.config.Callers[name], password)
	}
	contentType := wire.AsXML(d.GetHeader("Content-Type"))
	a := starter.RawArrival(contentType, envelope.WithoutLogin(contentType, d.body))
	err = describe(a, d.Request)
	a.Key = cmp.Or(envelope.MessageID(), a.Key)
	return envelope, a, err
}

// operation picks the agent by the name of the body's element, in whatever namespace.
func (d *delivery) operation(agents []*config.Agent, request *wire.Element, a *interp.Arrival) (starter.Submission, error) {
	if sub, err := d.submission(agents); err != nil {
		return sub, err
	}
	var names []string
	for _, agent := range agents {
		names = append(names, agent.SOAP.Name)
		if agent.SOAP.Name != request.Name.Local {
			continue
		}
		sub, err := d.submission([]*config.Agent{agent})
		if err != nil {
			return sub, err
		}
		if err := a.SetParameters(wire.ParametersIn(request)); err != nil {
			return sub, starter.Refuse(starter.Unfit, "A value isn't of the type that it names: %v.", err)
		}
		sub.Arrivals = []*interp.Arrival{a}
		return sub, nil
	}
	return starter.Submission{}, starter.Refuse(starter.Unreadable, "The service has no operation %q.%s", request.Name.Local, d.hint(request.Name.Local, names))
}

func writeResponse(c *gin.Context, a *config.Agent, request *wire.Envelope, receipt *starter.Receipt) {
	detail, _ := wire.WriteXML(xml.Name{Space: "urn:undercover", Local: "job"}, receipt.ID, wire.Qualified) // an id is plain text
	fault := faultWriter(request.Version, "", detail)
	result := receipt.Output
	switch reply := receipt.Reply; {
	case writesXML(reply):
		writeReply(c, reply)
		return
	case reply != nil && reply.Status >= http.StatusBadRequest:
		fault(c, reply.Status, replyText(reply))
		return
	case reply != nil:
		result = reply.Body
	case !receipt.Status.Stopped():
		fault(c, http.StatusInternalServerError, fmt.Sprintf("The request is stored as the job %s, which is still %s. It goes on by itself.", receipt.ID, receipt.Status))
		return
	case receipt.Status != job.Done:
		fault(c, http.StatusInternalServerError, failureText(receipt))
		return
	}
	response, err := wire.WriteResponse(a, request.Content, result.Value())
	if err != nil {
		fault(c, http.StatusInternalServerError, fmt.Sprintf("The job ran, but its result can't be written: %v.", err))
		return
	}
	c.Data(http.StatusOK, request.Version.ContentType(""), request.Version.Envelope(nil, response))
}
