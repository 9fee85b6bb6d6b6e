package cacheotel_test

import (
	"context"
	"fmt"
	"log"

	"go.opentelemetry.io/otel"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/cachegen/cachegen/examples/manual"
	"github.com/cachegen/cachegen/runtime/cache"
	"github.com/cachegen/cachegen/runtime/cacheotel"
)

type database struct{ manual.UserRepo }

func (database) Get(_ context.Context, id int64) (*manual.User, error) {
	return &manual.User{ID: id}, nil
}

func Example() {
	meter := otel.Meter("cachegen")
	observer, err := cacheotel.NewObserver(meter)
	if err != nil {
		log.Fatal(err)
	}
	m, err := cache.New(cache.Options{Observer: observer})
	if err != nil {
		log.Fatal(err)
	}
	if _, err := cacheotel.RegisterHealth(meter, m); err != nil {
		log.Fatal(err)
	}

	repo, err := manual.NewCachedUserRepo(database{}, m)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	spans := tracetest.NewSpanRecorder()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("shop")
	ctx, span := tracer.Start(context.Background(), "GET /users/{id}")
	_, _ = repo.Get(ctx, 42)
	_, _ = repo.Get(ctx, 42)
	span.End()

	for _, e := range spans.Ended()[0].Events() {
		fmt.Println(e.Name, e.Attributes[0].Value.AsString())
	}
	// Output:
	// cachegen.load users
	// cachegen.miss users
	// cachegen.local_hit users
}
