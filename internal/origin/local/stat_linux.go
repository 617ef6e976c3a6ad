package local

import (
	"syscall"
	"time"
)

func getChangeTime(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Ctim.Unix()) }
