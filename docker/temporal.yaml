# Temporal's dynamic configuration.

# It would phone home.
frontend.enableServerVersionCheck: [{value: false}]

# Hand each task on at once. By default the queue is read 20 times a second.
history.transferProcessorMaxPollRPS: [{value: 1000}]
matching.numTaskqueueReadPartitions: [{value: 1}]
matching.numTaskqueueWritePartitions: [{value: 1}]
