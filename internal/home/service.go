package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/gofrs/flock"
)

const serviceFile = "service.json"

// Service tells other commands how to attach to the process that holds the lock.
type Service struct {
	// Up is true for `waybill up` and false for a one-shot command.
	Up       bool   `json:"up"`
	Temporal string `json:"temporal"`
	UI       string `json:"ui"`
	// UIToken grants full access to Temporal through the web UI, until the process ends.
	UIToken string `json:"ui_token"`
	// Database is a fingerprint of the database that the owner's worker uses, never its URL.
	Database string `json:"database"`
	PID      int    `json:"pid"`
}

// FormatLoginURL returns a link that logs in to the web UI and opens path.
func (s Service) FormatLoginURL(path string) string {
	return "http://" + s.UI + path + "?token=" + s.UIToken
}

// TryLock takes the lock whose holder owns the embedded Temporal; ok is false if another holds it.
// Releasing it also withdraws the holder's announcement.
func (h *Home) TryLock() (release func(), ok bool, err error) {
	lock := flock.New(h.path("lock"))
	ok, err = lock.TryLock()
	if err != nil {
		return nil, false, fmt.Errorf("cannot lock the home directory: %w", err)
	}
	if !ok {
		return nil, false, nil
	}
	return func() {
		h.withdrawAnnouncement()
		_ = lock.Close()
	}, true, nil
}

// Announce publishes the service until the lock is released or the process ends.
// Only the lock's holder may call it.
func (h *Home) Announce(service Service) error {
	file, err := os.OpenFile(h.path(serviceFile+".new"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fmt.Errorf("cannot announce the servers: %w", err)
	}
	// The file counts only while it is locked, and the kernel unlocks it however the process dies.
	err = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_EX), json.NewEncoder(file).Encode(service))
	if err == nil {
		err = os.Rename(file.Name(), h.path(serviceFile))
	}
	if err != nil {
		_ = file.Close()
		return fmt.Errorf("cannot announce the servers: %w", err)
	}
	h.withdrawAnnouncement()
	h.announcement = file
	return nil
}

// Announced returns what a living holder of the lock has announced.
func (h *Home) Announced() (Service, bool) {
	file, err := os.Open(h.path(serviceFile))
	if err != nil {
		return Service{}, false
	}
	defer file.Close()
	var service Service
	held := errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	if !held || json.NewDecoder(file).Decode(&service) != nil {
		return Service{}, false
	}
	return service, true
}

func (h *Home) withdrawAnnouncement() {
	if h.announcement != nil {
		_ = h.announcement.Close()
		h.announcement = nil
	}
}
