package load

import (
	"time"

	"github.com/waybill-etl/waybill/internal/delivery"
	"github.com/waybill-etl/waybill/internal/ledger"
	"github.com/waybill-etl/waybill/internal/origin"
	"github.com/waybill-etl/waybill/internal/store"
)

// unmatchedFiles are the run's inputs that fit no table. Extract stages them as the plan of store.NoTable.
type unmatchedFiles []delivery.Delivery

// add takes a fetched file with the table that it fits best. One that is not complete yet is only listed as pending.
func (u *unmatchedFiles) add(step *store.Step, file *inputFile, best tableMatch) {
	location := file.object.Location()
	if hold := file.findPendingReason(file.findCandidate(best.Table)); hold != nil {
		step.Summary.Pending = append(step.Summary.Pending, ledger.Held{File: location, Cause: hold.Message, Reason: string(hold.Reason)})
		return
	}
	*u = append(*u, delivery.Delivery{RunID: step.Run.ID, Kind: delivery.File, Location: location, Series: location, SHA256: file.fetched.SHA256,
		BlobID: file.fetched.BlobID, AsOf: step.Run.Started, Status: delivery.Held, Hold: best.Inspection.Hold,
		Details: delivery.Details{Size: file.fetched.Size, ModTime: file.object.ModTime.Truncate(time.Microsecond), Root: origin.Object{Path: file.object.Root}.Location()}})
}

// listHeld describes the files for a run that fails before it logs them.
func (u unmatchedFiles) listHeld() (held []ledger.Held) {
	for _, d := range u {
		held = append(held, ledger.Held{File: d.Location, Cause: d.Hold.Message, Reason: string(d.Hold.Reason)})
	}
	return held
}
