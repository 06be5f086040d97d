package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/server/api/historyservice/v1"
	"go.temporal.io/server/api/matchingservice/v1"
	"go.temporal.io/server/common/contextutil"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/service"
	"go.temporal.io/server/service/frontend"
	"go.temporal.io/server/service/history"
	"go.temporal.io/server/service/matching"
	"go.uber.org/fx"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// largestRequest is gRPC's default limit. A larger request goes over the network, to be refused there.
const largestRequest = 4 << 20

// shortcuts turn gRPC calls within this process into function calls, which saves a third of what a
// workflow costs. Messages are still encoded, so that neither side sees what the other changes, and
// still pass the server's interceptors.
type shortcuts struct {
	// open is set while all the services run. Otherwise calls go over the network.
	open    atomic.Bool
	methods map[string]method
}

type method struct {
	server    any
	handler   grpc.MethodHandler
	intercept grpc.UnaryServerInterceptor
}

// assembling guards the server's modules, which are variables and its only way to reach a service's handler.
var assembling sync.Mutex

// join makes the services that assemble builds take the shortcuts, and offer their own.
func (s *shortcuts) join(assemble func() error) error {
	assembling.Lock()
	defer assembling.Unlock()
	s.methods = map[string]method{}
	for module, offer := range map[*fx.Option]any{
		&frontend.Module: func(handler frontend.Handler, options frontend.GrpcServerOptions) {
			s.offer(&workflowservice.WorkflowService_ServiceDesc, handler, options.UnaryInterceptors)
		},
		&history.Module: func(handler *history.Handler, params service.GrpcServerOptionsParams) {
			s.offer(&historyservice.HistoryService_ServiceDesc, handler, internalInterceptors(params))
		},
		&matching.Module: func(handler *matching.Handler, params service.GrpcServerOptionsParams) {
			s.offer(&matchingservice.MatchingService_ServiceDesc, handler, internalInterceptors(params))
		},
	} {
		stock := *module
		defer func() { *module = stock }()
		*module = fx.Options(stock, fx.Invoke(offer), fx.Decorate(s.dialOptions))
	}
	return assemble()
}

// internalInterceptors are those of the history and matching services, without the ones that limit
// rates or send metrics in trailers.
func internalInterceptors(p service.GrpcServerOptionsParams) []grpc.UnaryServerInterceptor {
	return slices.Concat(
		[]grpc.UnaryServerInterceptor{p.ServiceErrorInterceptor.Intercept, p.TelemetryInterceptor.UnaryIntercept},
		p.AdditionalInterceptors,
		[]grpc.UnaryServerInterceptor{contextMetadata, p.RetryableInterceptor.Intercept},
	)
}

func contextMetadata(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	return next(contextutil.WithMetadataContext(ctx), request)
}

func (s *shortcuts) offer(description *grpc.ServiceDesc, server any, interceptors []grpc.UnaryServerInterceptor) {
	for _, m := range description.Methods {
		s.methods["/"+description.ServiceName+"/"+m.MethodName] = method{server, m.Handler, chain(interceptors)}
	}
}

func chain(interceptors []grpc.UnaryServerInterceptor) grpc.UnaryServerInterceptor {
	if len(interceptors) == 1 {
		return interceptors[0]
	}
	first, rest := interceptors[0], chain(interceptors[1:])
	return func(ctx context.Context, request any, info *grpc.UnaryServerInfo, last grpc.UnaryHandler) (any, error) {
		return first(ctx, request, info, func(ctx context.Context, request any) (any, error) { return rest(ctx, request, info, last) })
	}
}

func (s *shortcuts) dialOptions(byService map[primitives.ServiceName][]grpc.DialOption) map[primitives.ServiceName][]grpc.DialOption {
	for name, options := range byService {
		byService[name] = append(options, grpc.WithChainUnaryInterceptor(s.take))
	}
	return byService
}

// take is a client's innermost interceptor.
func (s *shortcuts) take(ctx context.Context, name string, request, reply any, conn *grpc.ClientConn, network grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if s.open.Load() {
		if m, ok := s.methods[name]; ok {
			if encoded, err := proto.Marshal(request.(proto.Message)); err == nil && len(encoded) <= largestRequest {
				return m.call(ctx, encoded, reply.(proto.Message))
			}
		}
	}
	return network(ctx, name, request, reply, conn, options...)
}

func (m method) call(caller context.Context, request []byte, reply proto.Message) error {
	if err := caller.Err(); err != nil {
		return status.FromContextError(err).Err()
	}
	ctx, end := received(caller)
	defer end()
	response, err := m.handler(m.server, ctx, func(into any) error { return proto.Unmarshal(request, into.(proto.Message)) }, m.intercept)
	if err != nil && caller.Err() != nil {
		return status.FromContextError(caller.Err()).Err()
	} else if err != nil {
		return status.Convert(err).Err()
	}
	encoded, err := proto.Marshal(response.(proto.Message))
	if err != nil {
		return err
	}
	return proto.Unmarshal(encoded, reply)
}

// received gives a handler what the network would: the caller's metadata, deadline and cancellation,
// and none of its values.
func received(caller context.Context) (_ context.Context, end func()) {
	sent, _ := metadata.FromOutgoingContext(caller)
	ctx := metadata.NewIncomingContext(context.Background(), sent)
	var cancel context.CancelFunc
	if deadline, ok := caller.Deadline(); ok {
		ctx, cancel = context.WithDeadline(ctx, deadline)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	stop := context.AfterFunc(caller, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
