package hubtest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/undercover/undercover/internal/core/job"
	"github.com/undercover/undercover/starter"
)

var httpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: Patience}

// Response is an answer with its body read.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Jobs reads the answer to an event. It returns nil for any other.
func (r Response) Jobs() []starter.Receipt {
	var accepted struct {
		Jobs []starter.Receipt `json:"jobs"`
	}
	_ = job.Unmarshal([]byte(r.Body), &accepted)
	return accepted.Jobs
}

// Do makes a request. headers is names and values in turn; a body is JSON unless they say otherwise.
func Do(method, url, body string, headers ...string) (Response, error) {
	request, err := http.NewRequestWithContext(context.Background(), method, url, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	if body != "" {
		request.Header.Set("Content-Type", "application/json")
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
		if pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return Response{}, err
	}
	data, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(data)}, errors.Join(err, response.Body.Close())
}

// Inbound makes a request to the inbound listener.
func (h *Hub) Inbound(method, path, body string, headers ...string) Response {
	h.tb.Helper()
	response, err := Do(method, h.Events+path, body, headers...)
	require.NoError(h.tb, err)
	return response
}

// Post is Inbound with POST.
func (h *Hub) Post(path, body string, headers ...string) Response {
	h.tb.Helper()
	return h.Inbound(http.MethodPost, path, body, headers...)
}

// Send sends a message that must make one job, and returns its id.
func (h *Hub) Send(message, body string, headers ...string) string {
	h.tb.Helper()
	response := h.Post("/events/"+message, body, headers...)
	require.Len(h.tb, response.Jobs(), 1, response.Body)
	return response.Jobs()[0].ID
}

// Operate makes a request to the admin listener.
func (h *Hub) Operate(method, path, body string, headers ...string) Response {
	h.tb.Helper()
	if h.Token != "" {
		headers = append([]string{"Authorization", "Bearer " + h.Token}, headers...)
	}
	response, err := Do(method, h.Admin+path, body, headers...)
	require.NoError(h.tb, err)
	return response
}

// Must is Operate for a request that must succeed. It decodes the answer into result, unless that is nil.
func (h *Hub) Must(method, path, body string, result any) {
	h.tb.Helper()
	response := h.Operate(method, path, body)
	require.Equal(h.tb, http.StatusOK, response.Status, response.Body)
	if result != nil {
		require.NoError(h.tb, job.Unmarshal([]byte(response.Body), result), response.Body)
	}
}

// Job returns a job.
func (h *Hub) Job(id string) (j starter.Job) {
	h.tb.Helper()
	h.Must(http.MethodGet, "/jobs/"+id, "", &j)
	return j
}

// Await waits until a job has a status. It fails at once if the job ends with another.
func (h *Hub) Await(id string, status starter.Status) (j starter.Job) {
	h.tb.Helper()
	Eventually(h.tb, id+" to be "+string(status), func() bool {
		j = h.Job(id)
		if j.Status.Stopped() {
			require.Equal(h.tb, status, j.Status, "%s", job.Marshal(j))
		}
		return j.Status == status
	})
	return j
}

// Jobs lists every job that matches a query, page after page.
func (h *Hub) Jobs(query string) (jobs []starter.JobSummary) {
	h.tb.Helper()
	for page := (starter.JobPage{}); ; {
		h.Must(http.MethodGet, "/jobs?limit=1000&"+query+"&next="+page.Next, "", &page)
		jobs = append(jobs, page.Jobs...)
		if page.Next == "" {
			return jobs
		}
	}
}

// AwaitJobs waits until a query lists exactly count jobs.
func (h *Hub) AwaitJobs(query string, count int) (jobs []starter.JobSummary) {
	h.tb.Helper()
	Eventually(h.tb, "the jobs with "+query, func() bool {
		jobs = h.Jobs(query)
		return len(jobs) == count
	})
	return jobs
}

// Queue describes a queue.
func (h *Hub) Queue(name string) starter.Queue {
	h.tb.Helper()
	var list struct {
		Queues []starter.Queue `json:"queues"`
	}
	h.Must(http.MethodGet, "/queues", "", &list)
	i := slices.IndexFunc(list.Queues, func(q starter.Queue) bool { return q.Name == name })
	require.GreaterOrEqual(h.tb, i, 0, "there is no queue %s", name)
	return list.Queues[i]
}
