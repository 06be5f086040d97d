package job

// IntegrationState is how far the integration at a job's cursor has got.
type IntegrationState struct{} // TODO
