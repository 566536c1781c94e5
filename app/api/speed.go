package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"belljar/app/client"
	"belljar/app/sandbox"
)

const speedTestMiB = 200

func (s *Server) registerSpeedTest() {
	register(s, ownerOnly, huma.Operation{
		OperationID: "test-speed", Method: http.MethodPost, Path: sandboxPath + "/speed-test", Tags: []string{"Sandboxes"},
		Summary: "Measure the stream to the guest, with bytes that go nowhere",
	}, func(ctx context.Context, _ *sandboxRef) (*body[client.StreamSpeed], error) {
		return askGuest(ctx, func(ctx context.Context, use *sandbox.Use) (speed client.StreamSpeed, err error) {
			if speed.ToGuest, err = mibPerSecond(ctx, use.Machine.Guest().Sink); err == nil {
				speed.FromGuest, err = mibPerSecond(ctx, use.Machine.Guest().Source)
			}
			return speed, err
		})
	})
}

func mibPerSecond(ctx context.Context, move func(context.Context, int64) error) (float64, error) {
	began := time.Now()
	err := move(ctx, speedTestMiB<<20)
	return speedTestMiB / time.Since(began).Seconds(), err
}
