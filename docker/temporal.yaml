# Dynamic config for the Temporal server in compose.cluster.yaml.

# At the default of 20, each hand-over between a workflow and an activity waits up to 50 ms.
history.transferProcessorMaxPollRPS:
  - value: 2000
# A queue's tickets pile up as signals while no worker runs.
history.maximumSignalsPerExecution:
  - value: 40000
# The console and the metrics list jobs.
frontend.namespaceRPS.visibility:
  - value: 200
frontend.enableServerVersionCheck:
  - value: false
