package embedded

import (
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
)

// clusterName is stored in the database, so it can never change.
const clusterName = "active"

func serverConfig(database *config.SQL, listen addresses) *config.Config {
	const store, off = "sqlite", "disabled"
	c := &config.Config{
		Persistence: config.Persistence{
			DefaultStore:     store,
			VisibilityStore:  store,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{store: {SQL: database}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: listen.frontend().String()},
			},
		},
		Services: map[string]config.Service{},
	}
	for service, address := range listen {
		c.Services[string(service)] = config.Service{RPC: config.RPC{BindOnIP: address.Addr().String(), GRPCPort: int(address.Port())}}
	}
	c.PublicClient.HostPort = listen.frontend().String()
	c.DCRedirectionPolicy.Policy = "noop"
	c.Archival.History.State, c.Archival.Visibility.State = off, off
	c.NamespaceDefaults.Archival.History.State, c.NamespaceDefaults.Archival.Visibility.State = off, off
	return c
}

func dynamicConfig() dynamicconfig.StaticClient {
	return dynamicconfig.StaticClient{
		// The default rates, meant for hundreds of shards, delay every step on our one.
		dynamicconfig.TransferProcessorMaxPollRPS.Key():   1000,
		dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 200,
		dynamicconfig.EnableActivityEagerExecution.Key():  true,

		// The default is 512 of each, which would only wait for the one connection to SQLite.
		dynamicconfig.TransferProcessorSchedulerWorkerCount.Key():   32,
		dynamicconfig.TimerProcessorSchedulerWorkerCount.Key():      32,
		dynamicconfig.VisibilityProcessorSchedulerWorkerCount.Key(): 32,

		// Priority and fairness order a backlog only within a partition.
		dynamicconfig.MatchingEnableFairness.Key():              true,
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,

		// Most workflows are waiting, and reloading one from SQLite is cheap.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key():     1024,
		dynamicconfig.EnableHostLevelEventsCache.Key():       true,
		dynamicconfig.EventsHostLevelCacheMaxSizeBytes.Key(): 16 << 20,

		// Every issue asks the same few workflows for leases, by update. The total
		// stays as it is, since nearing it is what suggests continuing as new.
		dynamicconfig.WorkflowExecutionMaxInFlightUpdates.Key(): 1000,
		// An issue may be started again the moment that it ends.
		dynamicconfig.WorkflowIdReuseMinimalInterval.Key(): "0s",
		// The dashboard, the CLI and the Web UI all list workflows.
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key(): 500,

		// This would report to Temporal's makers once a day.
		dynamicconfig.EnableServerVersionCheck.Key(): false,
	}
}
