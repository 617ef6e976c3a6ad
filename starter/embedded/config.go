package embedded

import (
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	dc "go.temporal.io/server/common/dynamicconfig"
)

const clusterName = "waybill"

func newServerConfig(store *config.SQL, ports ports, credentialPath string) *config.Config {
	return &config.Config{
		Global: config.Global{Membership: config.Membership{BroadcastAddress: loopback}, TLS: newServerTLS(credentialPath)},
		Persistence: config.Persistence{
			DefaultStore:     "sqlite",
			VisibilityStore:  "sqlite",
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{"sqlite": {SQL: store}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: ports.getFrontendAddress()},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            ports.buildServiceConfigs(),
		PublicClient:        config.PublicClient{HostPort: ports.getFrontendAddress()},
	}
}

const (
	queuePollsPerSecond     = 1000
	queueWorkers            = 16
	queueCheckpointInterval = 250 * time.Millisecond
)

// dynamicConfig tunes the server, whose defaults suit a large cluster, for one process with one user.
var dynamicConfig = dc.StaticClient{
	dc.EnableServerVersionCheck.Key(): false, // it contacts an external host

	// Dispatch each task immediately. By default a queue is read 20 times a second, and no timer fires
	// sooner than a second from now.
	dc.TransferProcessorMaxPollRPS.Key():         queuePollsPerSecond,
	dc.TimerProcessorMaxPollRPS.Key():            queuePollsPerSecond,
	dc.VisibilityProcessorMaxPollRPS.Key():       queuePollsPerSecond,
	dc.TimerProcessorMaxTimeShift.Key():          100 * time.Millisecond,
	dc.MatchingNumTaskqueueReadPartitions.Key():  1,
	dc.MatchingNumTaskqueueWritePartitions.Key(): 1,
	dc.EnableEagerWorkflowStart.Key():            true,
	dc.EnableActivityEagerExecution.Key():        true,

	// Finished tasks are deleted at a checkpoint, by default every 30 seconds. One-shot commands would
	// never reach one, and each would reprocess the tasks of all the earlier ones.
	dc.TransferProcessorUpdateAckInterval.Key():   queueCheckpointInterval,
	dc.TimerProcessorUpdateAckInterval.Key():      queueCheckpointInterval,
	dc.VisibilityProcessorUpdateAckInterval.Key(): queueCheckpointInterval,

	// Bound the memory. SQLite takes one writer at a time, so more workers would only wait.
	dc.HistoryCacheHostLevelMaxSize.Key():             128,
	dc.XDCCacheMaxSizeBytes.Key():                     256 << 10,
	dc.TransferProcessorSchedulerWorkerCount.Key():    queueWorkers,
	dc.TimerProcessorSchedulerWorkerCount.Key():       queueWorkers,
	dc.VisibilityProcessorSchedulerWorkerCount.Key():  queueWorkers,
	dc.MemoryTimerProcessorSchedulerWorkerCount.Key(): queueWorkers,
	dc.ArchivalProcessorSchedulerWorkerCount.Key():    1,
	dc.ReplicationProcessorSchedulerWorkerCount.Key(): 1,

	dc.ReplicationLowPriorityProcessorSchedulerWorkerCount.Key(): 1,

	// System workflows for the maintenance of a large cluster. Retention works without them.
	dc.TaskQueueScannerEnabled.Key():       false,
	dc.HistoryScannerEnabled.Key():         false,
	dc.EnableParentClosePolicyWorker.Key(): false,
}
