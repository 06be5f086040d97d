package job

// BacklogTaskQueue names the task queue on which jobs wait for a connector that is down or full.
// They cost nothing there, as workers poll it only as fast as the connector can take calls.
func (h Hub) BacklogTaskQueue(connector string) string { return string(h) + "/connector/" + connector }
