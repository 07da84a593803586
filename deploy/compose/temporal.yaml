# Temporal's dynamic config, for a small cluster that serves drover.

# Every issue asks the same few workflows for places, money and turns, by update.
history.maxInFlightUpdates: [{value: 1000}]
# Priority labels and fairness between repositories order a backlog only within a partition.
matching.enableFairness: [{value: true}]
matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]
# The default rates, meant for hundreds of shards, delay every step on a few.
history.transferProcessorMaxPollRPS: [{value: 1000}]
history.visibilityProcessorMaxPollRPS: [{value: 200}]
# The dashboard, the metrics and the CLI all list workflows.
frontend.namespaceRPS.visibility: [{value: 500}]
# This would report to Temporal's makers once a day.
frontend.enableServerVersionCheck: [{value: false}]
