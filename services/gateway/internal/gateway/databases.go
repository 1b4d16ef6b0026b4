package gateway

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"bitflow.com/bitflow/libs/inventory"
	"bitflow.com/bitflow/libs/operator/service"
	pb "bitflow.com/bitflow/proto/bitflow/v1"
)

// absenceRemembered is how long a kind that the cluster lacks is not asked for again.
const absenceRemembered = 10 * time.Second

func (g *gateway) GetDatabases(ctx context.Context, request *pb.GetDatabasesRequest) (*pb.GetDatabasesResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	response := &pb.GetDatabasesResponse{}
	for _, kind := range inventory.Kinds {
		objects, err := g.databases.list(ctx, kind.Resource)
		if err != nil {
			return nil, unavailable("API server", err)
		} else if len(objects) == 0 {
			continue
		}
		objects, err = visible(ctx, g.access, request.GetNamespace(), objects, func(namespace string) []right {
			return []right{{"list", kind.Resource.Group, kind.Resource.Resource, namespace}}
		})
		if err != nil && status.Code(err) != codes.PermissionDenied {
			return nil, err
		}
		response.Databases = append(response.Databases, kind.Describe(objects)...)
	}
	return response, nil
}

// databases watches a kind from the first call that finds it installed. The service's own caches would
// keep it from being ready while a CRD is missing, and most gateways are never asked.
type databases struct {
	service *service.Service
	client  dynamic.Interface

	mu      sync.Mutex
	watches map[schema.GroupVersionResource]cache.SharedIndexInformer
	missed  map[schema.GroupVersionResource]time.Time
}

func newDatabases(s *service.Service) (*databases, error) {
	client, err := dynamic.NewForConfig(s.RESTConfig())
	return &databases{
		service: s, client: client,
		watches: map[schema.GroupVersionResource]cache.SharedIndexInformer{}, missed: map[schema.GroupVersionResource]time.Time{},
	}, err
}

// list returns objects that must not be changed.
func (d *databases) list(ctx context.Context, resource schema.GroupVersionResource) (objects []*unstructured.Unstructured, _ error) {
	informer, err := d.watch(ctx, resource)
	if informer == nil {
		return nil, err
	}
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	for _, object := range informer.GetStore().List() {
		objects = append(objects, object.(*unstructured.Unstructured))
	}
	return objects, nil
}

// watch returns nil if the cluster lacks the kind, or the gateway the right to it.
func (d *databases) watch(ctx context.Context, resource schema.GroupVersionResource) (cache.SharedIndexInformer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.watches[resource] != nil || time.Since(d.missed[resource]) < absenceRemembered {
		return d.watches[resource], nil
	}
	objects := d.client.Resource(resource).Namespace(d.service.WatchNamespace)
	_, err := objects.List(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		d.missed[resource] = time.Now()
		return nil, nil
	} else if err != nil {
		return nil, err
	}

	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: objects.Watch,
	}
	informer := cache.NewSharedIndexInformer(source, &unstructured.Unstructured{}, 0, nil)
	changed := func(any) { d.service.Changed() }
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, DeleteFunc: changed, UpdateFunc: func(_, object any) { changed(object) }})
	if err != nil {
		return nil, err
	}
	go informer.Run(d.service.Stopping())
	d.watches[resource] = informer
	return informer, nil
}
