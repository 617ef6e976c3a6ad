package freshness

// Key identifies a sender of one table.
type Key struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
	Sender string `json:"sender"`
}

// GetKey returns the key of the status's sender.
func (s Status) GetKey() Key { return Key{s.Schema, s.Table, s.Name} }

// Changes are the differences between two evaluations.
type Changes struct {
	BecameLate, Recovered []Status
	// AllLate are the senders that are late in the second.
	AllLate []Key
}

// FindChanges compares statuses with the senders that were late before.
// One of those that no rule covers any more is neither late nor recovered.
func FindChanges(lateBefore []Key, statuses []Status) (changes Changes) {
	wasLate := map[Key]bool{}
	for _, key := range lateBefore {
		wasLate[key] = true
	}
	for _, status := range statuses {
		key := status.GetKey()
		if status.IsLate {
			changes.AllLate = append(changes.AllLate, key)
		}
		if status.IsLate && !wasLate[key] {
			changes.BecameLate = append(changes.BecameLate, status)
		} else if !status.IsLate && wasLate[key] && !status.Due.IsZero() {
			changes.Recovered = append(changes.Recovered, status)
		}
	}
	return changes
}
