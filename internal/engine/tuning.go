package engine

import (
	"time"

	dc "go.temporal.io/server/common/dynamicconfig"
)

// unlimited stands for a rate that one process never reaches.
const unlimited = 1_000_000

// tuning fits the server's defaults, which suit a shared cluster, to one tenant on one machine.
func tuning(retention time.Duration) dc.StaticClient {
	return dc.StaticClient{
		// The hub gives its own back-pressure.
		dc.FrontendRPS.Key():                                         unlimited,
		dc.FrontendMaxNamespaceRPSPerInstance.Key():                  unlimited,
		dc.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():        unlimited,
		dc.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): unlimited,
		dc.FrontendPersistenceMaxQPS.Key():                           unlimited,
		dc.HistoryRPS.Key():                                          unlimited,
		dc.HistoryPersistenceMaxQPS.Key():                            unlimited,
		dc.MatchingRPS.Key():                                         unlimited,
		dc.MatchingPersistenceMaxQPS.Key():                           unlimited,

		// At the default of 20 polls a second, each hand-over to a worker waits up to 50 ms.
		dc.TransferProcessorMaxPollRPS.Key():         2000,
		dc.MatchingNumTaskqueueReadPartitions.Key():  1,
		dc.MatchingNumTaskqueueWritePartitions.Key(): 1,
		dc.TimerProcessorMaxTimeShift.Key():          100 * time.Millisecond,

		// Lists follow by up to 200 ms, so a short workflow is written to them once and not three times.
		dc.VisibilityProcessorMaxPollRPS.Key(): 5,
		dc.VisibilityTaskBatchSize.Key():       2000,

		// Bookkeeping for payloads kept elsewhere, and for steering load away from a sick host.
		dc.ExternalPayloadsEnabled.Key():                   false,
		dc.HistoryHealthSignalMetricsEnabled.Key():         false,
		dc.PersistenceHealthSignalMetricsEnabled.Key():     false,
		dc.PersistenceHealthSignalAggregationEnabled.Key(): false,

		// A workflow task's time-out would else be looked at long after the task has ended, and load its workflow again.
		dc.EnableBestEffortDeleteTasksOnWorkflowUpdate.Key(): true,
		// History goes to workers without being decoded on the way.
		dc.SendRawHistoryBetweenInternalServices.Key(): true,
		dc.SendRawHistoryBytesToMatchingService.Key():  true,

		// Several commits in flight can share a sync.
		dc.ShardIOConcurrency.Key(): sessions / 2,

		// Tasks that are written beside a write which then fails, as a duplicate start does, wake nobody. By default they wait a minute.
		dc.TransferProcessorMaxPollInterval.Key():   100 * time.Millisecond,
		dc.VisibilityProcessorMaxPollInterval.Key(): time.Second,

		// Memory: by default these caches may take more than a gigabyte.
		dc.HistoryCacheHostLevelMaxSize.Key():            2048,
		dc.EventsHostLevelCacheMaxSizeBytes.Key():        16 << 20,
		dc.TransferProcessorSchedulerWorkerCount.Key():   64,
		dc.TimerProcessorSchedulerWorkerCount.Key():      16,
		dc.VisibilityProcessorSchedulerWorkerCount.Key(): 32,

		// A queue's tickets pile up as signals while no worker runs.
		dc.MaximumSignalsPerExecution.Key(): 40_000,
		// Internal tasks are retried through a long outage, such as a full disk, and never shelved.
		dc.HistoryTaskDLQEnabled.Key(): false,
		// A queue that was terminated starts again at once.
		dc.WorkflowIdReuseMinimalInterval.Key(): time.Duration(0),

		// By default a workflow outlasts its retention by up to half an hour, however short that is.
		dc.RetentionTimerJitterDuration.Key(): min(retention/10, 30*time.Minute),

		dc.EnableServerVersionCheck.Key(): false,
	}
}
