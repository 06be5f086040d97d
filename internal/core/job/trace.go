package job

// Trace is a W3C trace context: the values of the traceparent and tracestate headers.
type Trace struct {
	Parent string `json:"parent,omitzero"`
	State  string `json:"state,omitzero"`
}
