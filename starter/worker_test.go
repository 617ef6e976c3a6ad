package starter

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"testing"
	"time"
	_ "unsafe" // for go:linkname

	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/waybill-etl/waybill/internal/testenv"
	"github.com/waybill-etl/waybill/supervisor/temporaltest"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// setPollGracePeriod sets how long the SDK retries a poll after a fatal error, by default two minutes.
//
//go:linkname setPollGracePeriod go.temporal.io/sdk/internal.SetRetryLongPollGracePeriod
func setPollGracePeriod(time.Duration)

func TestWorkerExitsWhenItsNamespaceIsDeleted(t *testing.T) {
	setPollGracePeriod(0)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	temporal := &temporalClient{Client: temporaltest.StartServer(t, `matching.longPollExpirationInterval="2s"`), namespace: temporaltest.Namespace}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	a := &app{databaseURL: testenv.Database(t), slots: 4}
	defer a.close()
	if err := a.openStore(ctx); err != nil {
		t.Fatal(err)
	}
	err := a.runWorker(ctx, temporal, serviceFlags{}, func() error {
		_, err := temporal.OperatorService().DeleteNamespace(ctx, &operatorservice.DeleteNamespaceRequest{Namespace: temporal.namespace})
		return err
	})
	if _, ok := errors.AsType[*serviceerror.NamespaceNotFound](err); !ok {
		t.Errorf("runWorker returned %v", err)
	}
}
