package runclient

import "github.com/waybill-etl/waybill/internal/ledger"

// Event is a ProgressEvent, a BlockedEvent, a RetryEvent or a NoWorkerEvent.
type Event interface{ isEvent() }

// ProgressEvent has the current counts of the tables that the run is loading. It is sent at every poll.
type ProgressEvent struct{ Tables []ledger.Progress }

// BlockedEvent means that the run waits for BlockingRun to release Schema. It is sent once per blocking run.
type BlockedEvent struct{ BlockingRun, Schema string }

// RetryEvent means that a step has failed and is retried. It is sent once per Cause, which may contain cell values.
type RetryEvent struct{ Cause string }

// NoWorkerEvent means that no worker polls the task queue. It is sent at most once.
type NoWorkerEvent struct{}

func (ProgressEvent) isEvent() {}
func (BlockedEvent) isEvent()  {}
func (RetryEvent) isEvent()    {}
func (NoWorkerEvent) isEvent() {}
