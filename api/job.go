package api

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/internal/data/suggest"
	"github.com/undercover/undercover/internal/data/value"
	"github.com/undercover/undercover/internal/hub/admin"
	"github.com/undercover/undercover/internal/hub/refusal"
	"github.com/undercover/undercover/internal/web/inbound"
	"github.com/undercover/undercover/starter"
)

// Changed is the answer to an action on one job.
type Changed struct {
	ID     string         `json:"id"`
	Status starter.Status `json:"status"`
}

// BulkRequeueOptions is the optional body of POST /jobs/requeue.
type BulkRequeueOptions struct {
	Restart bool `json:"restart,omitzero"`
}

// answerWith writes a result, unless there is an error to answer instead.
func answerWith[T any](c *gin.Context, result T, err error) error {
	if err == nil {
		inbound.WriteJSON(c, http.StatusOK, result)
	}
	return err
}

func (s *Server) listJobs(c *gin.Context) error {
	filter, err := admin.ParseFilter(c.Request.URL.Query())
	if err != nil {
		return err
	}
	result, err := s.core().Jobs(c.Request.Context(), filter)
	return answerWith(c, result, err)
}

func (s *Server) showJob(c *gin.Context) error {
	result, err := s.core().Job(c.Request.Context(), c.Param("id"))
	return answerWith(c, result, err)
}

func (s *Server) requeueJob(c *gin.Context) error {
	seen, err := seenParameters(c)
	if err != nil {
		return err
	}
	options := starter.RequeueOptions{Seen: seen}
	if err := s.readOptions(c, &options, "restart", "input"); err != nil {
		return err
	}
	status, err := s.core().Requeue(c.Request.Context(), c.Param("id"), options)
	return answerWith(c, Changed{c.Param("id"), status}, err)
}

func (s *Server) removeJob(c *gin.Context) error {
	seen, err := seenParameters(c)
	if err == nil {
		err = s.core().Remove(c.Request.Context(), c.Param("id"), seen)
	}
	return answerWith(c, Changed{c.Param("id"), job.Removed}, err)
}

// seenParameters reads how a job must be for an action to take it.
func seenParameters(c *gin.Context) (seen starter.Seen, err error) {
	seen.Status = starter.Status(c.Query("status"))
	if text := c.Query("seen"); text != "" && seen.At.UnmarshalText([]byte(text)) != nil {
		err = refusal.New(refusal.Unreadable, "seen must be a time such as 2027-01-31T09:00:00Z, not %q.", text)
	}
	return seen, err
}

func (s *Server) requeueJobs(c *gin.Context) error {
	filter, err := bulkFilter(c)
	if err != nil {
		return err
	}
	var options BulkRequeueOptions
	if err := s.readOptions(c, &options, "restart"); err != nil {
		return err
	}
	result, err := s.core().RequeueAll(c.Request.Context(), filter, options.Restart)
	return answerWith(c, result, err)
}

func (s *Server) removeJobs(c *gin.Context) error {
	filter, err := bulkFilter(c)
	if err != nil {
		return err
	}
	result, err := s.core().RemoveAll(c.Request.Context(), filter)
	return answerWith(c, result, err)
}

// bulkFilter refuses an empty filter, which a script's unset variable gives, and which would match every job.
func bulkFilter(c *gin.Context) (starter.Filter, error) {
	query := c.Request.URL.Query()
	for name := range query {
		if query.Get(name) == "" {
			return starter.Filter{}, refusal.New(refusal.Unreadable, "The filter %q is empty. Give it a value, or leave it out.", name)
		}
	}
	filter, err := admin.ParseFilter(query)
	if err == nil && (filter.Limit != 0 || filter.Next != "") {
		err = refusal.New(refusal.Unreadable, "A bulk action takes every job that matches, so it has no limit or next.")
	}
	return filter, err
}

// readOptions reads an optional JSON object that may have only the given keys. To ignore a
// misspelt one would do other than was meant, such as export every record for a mistyped `ids`.
func (s *Server) readOptions(c *gin.Context, options any, keys ...string) error {
	data, release, err := s.requests().ReadBody(c, true)
	defer release()
	if err != nil || len(bytes.TrimSpace(data)) == 0 {
		return err
	}
	parsed, err := value.ParseJSON(data)
	if err != nil {
		return refusal.New(refusal.Unreadable, "The body isn't valid JSON: %v.", err)
	}
	fields, isObject := parsed.(*value.Object)
	if !isObject {
		return refusal.New(refusal.Unreadable, "The body must be a JSON object, not %s.", value.Kind(parsed))
	}
	for key, v := range fields.All() {
		if !slices.Contains(keys, key) {
			return refusal.New(refusal.Unreadable, "The body has no key %q.%s", key, suggest.Hint(key, keys))
		}
		if job.Unmarshal(value.JSON(value.NewObject(key, v)), options) != nil {
			return refusal.New(refusal.Unreadable, "%s can't be %s.", key, value.Kind(v))
		}
	}
	return nil
}
